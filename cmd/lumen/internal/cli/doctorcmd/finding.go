package doctorcmd

import "fmt"

type status string

const (
	passed status = "ok"
	warned status = "warn"
	failed status = "fail"
)

// finding is one check's result. Unless it passed, Detail says what to mend.
type finding struct {
	Status  status `json:"status"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

func pass(subject, format string, args ...any) finding {
	return finding{passed, subject, fmt.Sprintf(format, args...)}
}

func warn(subject, format string, args ...any) finding {
	return finding{warned, subject, fmt.Sprintf(format, args...)}
}

func fail(subject, format string, args ...any) finding {
	return finding{failed, subject, fmt.Sprintf(format, args...)}
}
