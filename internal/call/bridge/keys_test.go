package bridge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lumen/lumen/pkg/digest"
)

func TestUncollectedCallsAreBoundedAndCanStillBeJoined(t *testing.T) {
	keys, err := openKeyring(t.TempDir(), "attempt")
	call := func(i int) digest.Digest { return digest.Bytes(fmt.Append(nil, i)) }
	for i := 0; i < maxUnanswered && err == nil; i++ {
		_, err = keys.take(call(i))
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := keys.take(call(maxUnanswered)); err == nil || !strings.Contains(err.Error(), "never collected") {
		t.Errorf("one more: %v", err)
	}
	if _, err := keys.take(call(0)); err != nil {
		t.Errorf("a repeat: %v", err)
	}
}
