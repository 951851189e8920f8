package bridge

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/lumen/lumen/pkg/digest"
)

const maxUnanswered = 10_000

// keyring holds the idempotency key of each call that no client has had an
// answer to. MCP has no such key, so the same tool and arguments stand for the
// same call until it is answered, and for a new one afterwards.
//
// Each key is also an empty file, made before the call, so that it outlives the
// process.
type keyring struct {
	dir  string
	mu   sync.Mutex
	open map[digest.Digest]string
}

func openKeyring(dir string) (*keyring, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	k := &keyring{dir: dir, open: map[digest.Digest]string{}}
	for _, entry := range entries {
		hex, _, _ := strings.Cut(entry.Name(), ".")
		if call, err := digest.Parse("sha256:" + hex); err == nil {
			k.open[call] = entry.Name()
		}
	}
	return k, err
}

// find returns the key of an unanswered call.
func (k *keyring) find(call digest.Digest) (string, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	key, ok := k.open[call]
	return key, ok
}

// take is like find, but makes a key for a new call.
func (k *keyring) take(call digest.Digest) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if key, ok := k.open[call]; ok {
		return key, nil
	}
	if len(k.open) >= maxUnanswered {
		return "", fmt.Errorf("%d calls were made and never collected; repeat those before making others", maxUnanswered)
	}
	key := call.Hex() + "." + rand.Text()
	err := errors.Join(os.MkdirAll(k.dir, 0o700), os.WriteFile(filepath.Join(k.dir, key), nil, 0o600))
	if err != nil {
		// The cause would show a local path to the agent.
		return "", errors.New("the bridge cannot write to its state folder; tell the person who runs it")
	}
	k.open[call] = key
	return key, nil
}

// answered forgets a key, unless the call has a newer one already.
func (k *keyring) answered(call digest.Digest, key string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open[call] != key {
		return nil
	}
	delete(k.open, call)
	return os.Remove(filepath.Join(k.dir, key))
}

func (k *keyring) empty() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.open) == 0
}

// release removes the folder if it holds no key.
func (k *keyring) release() { _ = os.Remove(k.dir) }

// discard removes the keys of an attempt that can never run again.
func (k *keyring) discard() error { return os.RemoveAll(k.dir) }
