package budget

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/lumen/lumen/internal/platform/cache"
)

// rememberedBytes bounds a Rate's memory. A caller who is forgotten starts afresh.
const rememberedBytes = 8 << 20

// Rate is a quota of requests a second for each caller, who may use a second's worth at once.
// It is safe for concurrent use.
type Rate struct {
	perSecond int
	mu        sync.Mutex
	callers   *cache.Cache[string, *rate.Limiter]
}

// NewRate returns a Rate.
func NewRate(perSecond int) *Rate {
	return &Rate{perSecond: perSecond, callers: cache.New[string, *rate.Limiter](rememberedBytes)}
}

// Allow counts one request, or returns BUSY with a time to retry. The message names the caller.
func (r *Rate) Allow(caller string) error {
	r.mu.Lock()
	limiter, known := r.callers.Get(caller)
	if !known {
		limiter = rate.NewLimiter(rate.Limit(r.perSecond), r.perSecond)
		r.callers.Add(caller, limiter, int64(len(caller)))
	}
	r.mu.Unlock()
	if limiter.Allow() {
		return nil
	}
	return Busy(max(time.Second/time.Duration(r.perSecond), shortestRetry),
		"%s has made its %d requests a second at this replica (--requests-per-second)", caller, r.perSecond)
}
