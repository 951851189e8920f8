package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Share writes the attempt's capability to a file of mode 0600, from which
// other processes of the same worker can Join it. Keep the file outside any
// sandbox.
func (a *Attempt) Share(file string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := writeGrant(file, a.grant.Load()); err != nil {
		return err
	}
	a.file = file
	return nil
}

// Join takes part in the attempt that Share wrote to file. Unlike Resume, it
// leaves other processes' use of the attempt alone.
func (c *Client) Join(ctx context.Context, file string) (*Attempt, error) {
	started, err := readGrant(file)
	if err != nil {
		return nil, err
	}
	if shared := started.GetAttempt(); shared.GetWorkspace() != c.workspace {
		return nil, fmt.Errorf("attempt %s belongs to workspace %s, not %s; name that workspace", shared.GetId(), shared.GetWorkspace(), c.workspace)
	}
	a := c.attempt(started, file)
	renewed, err := a.renew(ctx)
	if err != nil {
		a.stop(err)
		return nil, err
	}
	go a.keepFresh(renewed.GetCapabilityTtl().AsDuration())
	return a, nil
}

// adoptSaved takes up a newer capability that another process has shared.
func (a *Attempt) adoptSaved(used *policyv1.StartAttemptResponse) bool {
	if a.file == "" {
		return false
	}
	saved, err := readGrant(a.file)
	if err != nil || saved.GetAttempt().GetId() != a.id || saved.GetAttempt().GetGeneration() <= used.GetAttempt().GetGeneration() {
		return false
	}
	a.grant.Store(saved)
	return true
}

func readGrant(file string) (*policyv1.StartAttemptResponse, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	started := &policyv1.StartAttemptResponse{}
	if proto.Unmarshal(data, started) != nil || started.GetCapability() == "" {
		return nil, fmt.Errorf("%s holds no shared attempt; resume the attempt to write it again", file)
	}
	return started, nil
}

func writeGrant(file string, started *policyv1.StartAttemptResponse) error {
	data, err := proto.Marshal(started)
	if err != nil {
		return err
	}
	return writePrivate(file, data)
}

// writePrivate replaces a file in one step, with mode 0600.
func writePrivate(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(file), ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), file)
}
