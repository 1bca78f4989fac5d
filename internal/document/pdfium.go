package document

import (
	"context"
	"io"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	// maxPDFMemory bounds what PDFium may allocate, the file included.
	maxPDFMemory = 128 << 20
	wasmPage     = 64 << 10
	// keepEngine is how long an engine waits for another file before its memory is given back.
	keepEngine = 30 * time.Second
)

// spare is the engine that read the last file, if it is still kept and not in use.
var spare atomic.Pointer[engine]

// An engine is PDFium, loaded as WebAssembly. It is for one goroutine at a time.
// Interpreted, it starts five times sooner than compiled and runs tens of times slower.
type engine struct {
	compiled bool
	// worked is how long it has spent on files.
	worked time.Duration

	// life ends when a file is interrupted. pool is nil until the first.
	life context.Context
	end  context.CancelFunc
	pool pdfium.Pool
	idle *time.Timer
}

func newEngine(compiled bool) *engine {
	e := &engine{compiled: compiled}
	e.life, e.end = context.WithCancel(context.Background())
	return e
}

func (e *engine) load() (pdfium.Pool, error) {
	config := wazero.NewRuntimeConfigInterpreter()
	if e.compiled {
		config = wazero.NewRuntimeConfig()
	}
	return webassembly.Init(webassembly.Config{
		Context:  e.life,
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // the default mounts the host's root
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: config.WithCloseOnContextDone(true).WithMemoryLimitPages(maxPDFMemory / wasmPage).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
}

// inSandbox gives read a sandbox that no other file has seen. It returns
// errTooLarge if time runs out.
func (e *engine) inSandbox(ctx context.Context, patience time.Duration, read func(context.Context, pdfium.Pdfium) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	unbind := context.AfterFunc(ctx, e.end)
	defer func(began time.Time) {
		e.worked += time.Since(began)
		panicked := recover() != nil
		if panicked {
			err = errDamaged
		}
		if !unbind() || panicked {
			e.end()
		}
		if err != nil && ctx.Err() != nil {
			err = errTooLarge
		}
	}(time.Now())
	if e.pool == nil {
		if e.pool, err = e.load(); err != nil {
			return errNoReader
		}
	}
	sandbox, err := e.pool.GetInstanceWithContext(ctx)
	if err != nil {
		return errNoReader
	}
	defer sandbox.Close()
	return read(ctx, sandbox)
}

// park keeps the engine for the next file, unless its life has ended.
func (e *engine) park() {
	if e.life.Err() != nil {
		e.close()
		return
	}
	if e.idle == nil {
		e.idle = time.AfterFunc(keepEngine, func() {
			if spare.CompareAndSwap(e, nil) {
				e.close()
			}
		})
	}
	e.idle.Reset(keepEngine)
	if other := spare.Swap(e); other != nil {
		other.close()
	}
}

func (e *engine) close() {
	if e.end(); e.pool != nil {
		_ = e.pool.Close() // it fails only if it is closed
	}
	e.pool = nil
	runtime.GC() // a sandbox can outlast one collection
	debug.FreeOSMemory()
}
