package configs

import "time"

// A Policy says who may have which tools run. Tools are named in full, or by
// their start and a "*".
type Policy struct {
	// Disabled are offered to nobody, and AdminOnly only to admins.
	Disabled, AdminOnly []string
	// Approval need an admin's leave for each call. NoApproval do not, though
	// by default they would.
	Approval, NoApproval []string
	// ApprovalLasts is how long a request waits before it counts as denied.
	ApprovalLasts time.Duration
	// Subagents allows work in the background.
	Subagents bool
}

type policySection struct {
	Disabled        []string `conf:"disabled"`
	AdminOnly       []string `conf:"admin_only"`
	Approval        []string `conf:"require_approval"`
	NoApproval      []string `conf:"skip_approval"`
	ApprovalTimeout int      `conf:"approval_timeout_seconds"`
}

func (d *decoder) policy(bot *botSection) Policy {
	s := bot.Tools.policySection
	d.require(s.ApprovalTimeout > 0, "bot.tools.approval_timeout_seconds", "must be 1 or more")
	return Policy{append(s.Disabled, d.switchedOff(bot)...), s.AdminOnly, s.Approval, s.NoApproval, time.Duration(s.ApprovalTimeout) * time.Second, bot.Agents.Subagents}
}
