package rest

import (
	"net/http"
	"strconv"
	"sync"
	"time"
)

// GitHub's windows are an hour, so no longer wait is believed.
const maxPause = time.Hour

// throttle remembers which accounts GitHub has told to wait. Its limits are for
// each installation, and it may ban an app that keeps asking.
type throttle struct {
	mu       sync.Mutex
	accounts map[string]pause
}

type pause struct {
	until time.Time
	// guess is the last wait that the connector chose for want of GitHub's.
	guess time.Duration
}

func (t *throttle) check(account string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if wait := time.Until(t.accounts[account].until); wait > 0 {
		return rateLimited("GitHub's rate limit is in force, so nothing was sent", wait)
	}
	return nil
}

// refused starts a pause and returns its length.
func (t *throttle) refused(account string, header http.Header) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, p := time.Now(), t.accounts[account]
	wait, ok := statedWait(header, now)
	if !ok {
		// Requests that were refused together count as one.
		if !p.until.After(now) {
			p.guess = min(2*p.guess, maxPause)
		}
		p.guess = max(p.guess, time.Minute)
		wait = p.guess
	}
	wait = max(wait, p.until.Sub(now))
	p.until = now.Add(wait)
	t.accounts[account] = p
	return wait
}

// succeeded forgets a pause that is over, and starts one after the window's last request.
func (t *throttle) succeeded(account string, header http.Header) {
	if exhausted(header) {
		t.refused(account, header)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().After(t.accounts[account].until) {
		delete(t.accounts, account)
	}
}

func exhausted(header http.Header) bool { return header.Get("X-Ratelimit-Remaining") == "0" }

// statedWait reads how long GitHub said to wait.
func statedWait(header http.Header, now time.Time) (time.Duration, bool) {
	bounded := func(wait time.Duration) (time.Duration, bool) { return min(max(wait, time.Second), maxPause), true }
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		return bounded(time.Duration(seconds) * time.Second)
	}
	reset, err := strconv.ParseUint(header.Get("X-Ratelimit-Reset"), 10, 40)
	if err != nil || !exhausted(header) {
		return 0, false
	}
	return bounded(time.Unix(int64(reset), 0).Sub(clockOf(header, now)))
}

// clockOf returns the time that an answer's own timestamps are to be measured from.
func clockOf(header http.Header, now time.Time) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return now
}
