package bridge

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/digest"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const (
	maxUnanswered = 10_000
	earlierPrefix = "earlier."
)

// keyring holds the idempotency key of each of an attempt's calls that is uncollected.
//
// Each key is also an empty file, made before the call, so that it outlives the process. So is the ID of each earlier
// attempt that had such calls when this one replaced it.
type keyring struct {
	dir     string
	earlier []string

	mu   sync.Mutex
	open map[digest.Digest]*key
}

type key struct {
	call digest.Digest
	text string
	// writing is held while an answer is written, and guards collected.
	writing   sync.Mutex
	collected bool
}

// uncollected waits for an answer that is being written.
func (k *key) uncollected() bool {
	k.writing.Lock()
	defer k.writing.Unlock()
	return !k.collected
}

func openKeyring(stateDir, attemptID string) (*keyring, error) {
	k := &keyring{dir: filepath.Join(stateDir, url.PathEscape(attemptID)+".calls"), open: map[digest.Digest]*key{}}
	if err := os.MkdirAll(k.dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(k.dir)
	for _, entry := range entries {
		hex, _, _ := strings.Cut(entry.Name(), ".")
		if id, ok := strings.CutPrefix(entry.Name(), earlierPrefix); ok {
			k.earlier = append(k.earlier, id)
		} else if call, err := digest.Parse("sha256:" + hex); err == nil {
			k.open[call] = &key{call: call, text: entry.Name()}
		}
	}
	return k, err
}

func (k *keyring) touch(name string) error {
	return errors.Join(os.MkdirAll(k.dir, 0o700), os.WriteFile(filepath.Join(k.dir, name), nil, 0o600))
}

// follows records that an earlier attempt may have uncollected calls.
func (k *keyring) follows(attemptID string) error { return k.touch(earlierPrefix + attemptID) }

// forget undoes follows.
func (k *keyring) forget(attemptID string) error {
	if err := os.Remove(filepath.Join(k.dir, earlierPrefix+attemptID)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// find returns the key of an uncollected call, or nil.
func (k *keyring) find(call digest.Digest) *key {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.open[call]
}

// take is like find, but makes a key for a new call.
func (k *keyring) take(call digest.Digest) (*key, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if open := k.open[call]; open != nil {
		return open, nil
	}
	if len(k.open) >= maxUnanswered {
		return nil, fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED,
			"%d calls were made and never collected; repeat those before making others", maxUnanswered)
	}
	made := &key{call: call, text: call.Hex() + "." + rand.Text()}
	if err := k.touch(made.text); err != nil {
		// The cause would show a local path to the agent.
		return nil, fault.New(corev1.Reason_REASON_NOT_SENT, "the bridge cannot write to its state folder; tell the person who runs it")
	}
	k.open[call] = made
	return made, nil
}

// deliver forgets a key if write reports that its answer was written.
func (k *keyring) deliver(answered *key, write func() bool) error {
	answered.writing.Lock()
	defer answered.writing.Unlock()
	if !write() || answered.collected {
		return nil
	}
	answered.collected = true
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.open, answered.call)
	return os.Remove(filepath.Join(k.dir, answered.text))
}

func (k *keyring) empty() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.open) == 0
}

// release removes the folder if it holds nothing.
func (k *keyring) release() { _ = os.Remove(k.dir) }

// discard removes the folder of an attempt that is over and has no uncollected call.
func (k *keyring) discard() error { return os.RemoveAll(k.dir) }
