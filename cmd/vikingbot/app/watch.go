package app

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"vikingbot/channels"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/build"
	"vikingbot/internal/journal"
	"vikingbot/internal/telemetry"
)

// mountWatch adds the routes that supervisors and Prometheus call. The first
// two need no credential, and so tell nothing but their verdict.
func (in *Installation) mountWatch(mux *http.ServeMux, guard *access.Guard) {
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case in.leaving.Load():
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
		case in.db.Ping() != nil:
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		account, refusal := in.admitScraper(r, guard)
		if refusal != nil {
			refusal.Write(w)
			return
		}
		w.Header().Set("Content-Type", telemetry.ContentType)
		_ = in.scrape(account).Write(w) // fails only if the caller has gone
	})
}

// admitScraper returns the one account whose metrics a caller may read, or none for all.
func (in *Installation) admitScraper(r *http.Request, guard *access.Guard) (identity.AccountID, *access.Refusal) {
	if token := in.configs[0].Telemetry.MetricsToken; token != "" && access.Matches(access.Bearer(r), access.Hash(token)) {
		return "", nil
	}
	caller, refusal := guard.Admit(r)
	if refusal == nil && (caller.Role != identity.Admin || caller.Key.Agent != "") {
		refusal = &access.Refusal{Status: http.StatusForbidden, Detail: "Metrics need bot.metrics.token, the gateway token, or an admin key of a whole account."}
	}
	return caller.Key.Account, refusal
}

// scrape reads the metrics of an account's agents, or of all and of the process.
// What the database does not give is left out.
func (in *Installation) scrape(account identity.AccountID) *telemetry.Scrape {
	var s telemetry.Scrape
	var failure error
	seen := map[identity.AccountID]bool{}
	for _, a := range in.Agents {
		if account != "" && a.Account != account {
			continue
		}
		s.Add(a.Agent.Probe)
		labels := []string{"account", string(a.Account), "agent", string(a.Agent.ID)}
		for _, c := range a.Gateway.Channels() {
			s.Flag(telemetry.ChannelUp, c.State == channels.Connected, append(labels, "channel", string(c.ID))...)
		}
		if failure == nil {
			failure = a.gaugeWork(&s, labels)
		}
		if failure == nil && !seen[a.Account] {
			seen[a.Account], failure = true, a.gaugeBudget(&s, labels[:2])
		}
	}
	if s.Flag(telemetry.DatabaseUp, failure == nil); account == "" {
		s.Gauge(telemetry.BuildInfo, 1, "version", build.Version)
		s.Flag(telemetry.SettingsOK, !in.stale.Load())
		s.Process()
	}
	return &s
}

func (a *App) gaugeWork(s *telemetry.Scrape, labels []string) error {
	now := time.Now()
	gauge := func(count, age telemetry.Metric, w journal.Wait) {
		if w.Since.IsZero() || w.Since.After(now) {
			w.Since = now
		}
		s.Gauge(count, float64(w.Count), labels...)
		s.Gauge(age, now.Sub(w.Since).Seconds(), labels...)
	}
	queued, err := a.Journal.Queued(now)
	if err != nil {
		return err
	}
	var unread journal.Wait
	if a.Distiller != nil {
		unread, err = a.Journal.Unread()
	}
	unsent, unsentErr := a.Journal.CountUnsent(a.Agent.ID)
	if err = errors.Join(err, unsentErr); err == nil {
		gauge(telemetry.QueuedTurns, telemetry.QueueAge, queued)
		gauge(telemetry.Undistilled, telemetry.DistillingLag, unread)
		s.Gauge(telemetry.FailedSends, float64(unsent), labels...)
	}
	return err
}

func (a *App) gaugeBudget(s *telemetry.Scrape, labels []string) error {
	spent, err := a.Journal.Spent(a.Agent.Meter.Today(), journal.Purse{})
	if err == nil {
		s.Gauge(telemetry.TokensToday, float64(spent), labels...)
		s.Gauge(telemetry.TokenLimit, float64(a.Config.Budget.Account), labels...)
	}
	return err
}

func (in *Installation) closeProbes() {
	var closing sync.WaitGroup
	for _, a := range in.Agents {
		closing.Go(a.Agent.Probe.Close)
	}
	closing.Wait()
}
