package ledger

const (
	maxBatchSteps = 256
	maxBatchBytes = 1 << 20
)

// queue holds the steps that wait for one goroutine's next commits, by workspace.
type queue map[string][]*Step

func (q queue) add(s *Step) { q[s.workspace()] = append(q[s.workspace()], s) }

// take removes the next batch. Each workspace gets an equal part of it, so one
// with a long queue delays another by no more than a commit.
func (q queue) take() (batch []*Step) {
	workspaces, bytes := max(len(q), 1), 0
	for workspace, steps := range q {
		n := 0
		for limit := bytes + maxBatchBytes/workspaces; n < min(len(steps), max(maxBatchSteps/workspaces, 1)) && bytes < limit; n++ {
			bytes += steps[n].Bytes()
		}
		batch = append(batch, steps[:n]...)
		clear(steps[:n])
		if q[workspace] = steps[n:]; n == len(steps) {
			delete(q, workspace)
		}
		if len(batch) >= maxBatchSteps || bytes >= maxBatchBytes {
			break
		}
	}
	return batch
}
