package serve

import (
	"sync/atomic"
	"time"
)

const reloadInterval = 500 * time.Millisecond

type watchedFile struct {
	name    string
	refresh func() (changed bool, err error)
	failing atomic.Bool
	// logged keeps a file that stays broken from filling the log.
	logged string
}

// Watch calls refresh, such as a reload.Value's, twice a second while the
// server runs. Failures show under name in the log, the metrics and WhoAmI;
// they leave the replica ready, since the last good file still serves.
func (s *Server) Watch(name string, refresh func() (changed bool, err error)) {
	s.files = append(s.files, &watchedFile{name: name, refresh: refresh})
	s.metrics.reloadFailures.WithLabelValues(name)
	s.metrics.reloadFailing.WithLabelValues(name)
}

func (s *Server) reload(f *watchedFile) {
	changed, err := f.refresh()
	wasFailing := f.failing.Swap(err != nil)
	if err == nil {
		f.logged = ""
		s.metrics.reloadFailing.WithLabelValues(f.name).Set(0)
		if changed || wasFailing {
			s.Log.Info("file reloaded", "file", f.name)
		}
		return
	}
	s.metrics.reloadFailing.WithLabelValues(f.name).Set(1)
	if err.Error() != f.logged {
		f.logged = err.Error()
		s.metrics.reloadFailures.WithLabelValues(f.name).Inc()
		s.Log.Error("file refused; the last good one stays in force", "file", f.name, "error", err)
	}
}

// staleFiles names the files on disk that are not the ones in force.
func (s *Server) staleFiles() []string {
	var problems []string
	for _, f := range s.files {
		if f.failing.Load() {
			problems = append(problems, f.name+": the file on disk was refused and the last good one is in force; the service's log says what to mend")
		}
	}
	return problems
}
