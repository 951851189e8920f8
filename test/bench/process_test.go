package bench

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// process is a program whose use of the machine is reported.
type process struct {
	name string
	pid  int
}

func self() process { return process{"client", os.Getpid()} }

// family returns the process and, for PostgreSQL, its backends.
func (p process) family(t testing.TB) []procfs.Proc {
	parent, err := procfs.NewProc(p.pid)
	check(t, err)
	family := []procfs.Proc{parent}
	if p.name != "postgres" {
		return family
	}
	all, err := procfs.AllProcs()
	check(t, err)
	for _, other := range all {
		if stat, err := other.Stat(); err == nil && stat.PPID == p.pid {
			family = append(family, other)
		}
	}
	return family
}

// cpu returns the time spent so far, with that of children which have ended.
func (p process) cpu(t testing.TB) (total time.Duration) {
	const tick = 10 * time.Millisecond
	for _, member := range p.family(t) {
		if stat, err := member.Stat(); err == nil {
			total += tick * time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime)
		}
	}
	return total
}

// memory returns the resident set now and at its peak, in MiB.
func (p process) memory(t testing.TB) (now, peak float64) {
	status, err := p.family(t)[0].NewStatus()
	check(t, err)
	return float64(status.VmRSS) / (1 << 20), float64(status.VmHWM) / (1 << 20)
}

// reportMemory gives a process's peak. PostgreSQL's backends share most of
// their pages, so it is given their present proportional shares instead.
func (p process) reportMemory(t testing.TB) {
	_, mib := p.memory(t)
	if family := p.family(t); len(family) > 1 {
		mib = 0
		for _, member := range family {
			rollup, _ := member.ProcSMapsRollup() // a backend may have just ended
			mib += float64(rollup.Pss) / (1 << 20)
		}
	}
	record("memory_mib."+p.name, mib)
	fmt.Printf("%-28s %4.0f MiB\n", "memory of "+p.name, mib)
}
