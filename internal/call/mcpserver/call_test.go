package mcpserver

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	"github.com/lumen/lumen/pkg/worker"
)

const echoed = "x/main/echo {}; "

func inState(state corev1.OperationState) func(context.Context) (worker.Result, error) {
	return func(context.Context) (worker.Result, error) {
		return worker.OutcomeOf(&corev1.Operation{Id: "op_1", State: state}, nil)
	}
}

func TestACallIsAnsweredByItsWaitAndReportsProgressMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, Options{Wait: 43 * time.Second})
		f.try = inState(corev1.OperationState_OPERATION_STATE_AWAITING_APPROVAL)
		began := time.Now()
		body := f.post(t, request("tools/call", `"name":"x__main__echo","_meta":{"progressToken":7}`)).Body.String()
		wantText(t, body, "approve operation op_1", `"progress":9,`, `"lumen/outcome":"pending"`, "only when you ask again")
		if took := time.Since(began); took != 43*time.Second || f.history() != "x/main/echo {}" {
			t.Errorf("it took %s, after %q", took, f.history())
		}
	})
}

func TestASendIsNotInterruptedWhenItsWaitRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, w := newFake(t, Options{Wait: time.Second}), httptest.NewRecorder()
		f.try = func(ctx context.Context) (worker.Result, error) {
			if time.Sleep(time.Minute); ctx.Err() != nil {
				t.Error("the send was cancelled")
			}
			return worker.Result{JSON: "{}"}, nil
		}
		f.serve(newServer(t), w, strings.NewReader(callOf("x__main__echo", "{}")))
		wantText(t, w.Body.String(), `"lumen/outcome":"pending"`)
		if f.memory.Usage().Used == 0 {
			t.Error("the send's memory is not charged")
		}
		time.Sleep(2 * time.Minute)
		if f.history() != echoed+"released" || f.memory.Usage().Used != 0 {
			t.Errorf("%q, with %v", f.history(), f.memory.Usage())
		}
	})
}

func TestASessionThatEndsWhileItsToolsAreReadIsUnauthorized(t *testing.T) {
	f := newFake(t, Options{})
	f.unlisted = ErrUnauthorized
	for _, body := range []string{callOf("x__main__echo", "{}"), request("tools/list", "")} {
		if w := f.post(t, body); w.Code != http.StatusUnauthorized {
			t.Errorf("%s got %d: %s", body, w.Code, w.Body)
		}
	}
}

type brokenConnection struct{ *httptest.ResponseRecorder }

func (brokenConnection) Write([]byte) (int, error) { return 0, errors.New("reset") }

func TestOnlyAFinalAnswerThatWasWrittenIsCollected(t *testing.T) {
	for state, want := range map[corev1.OperationState]string{
		corev1.OperationState_OPERATION_STATE_SUCCEEDED: "collected",
		corev1.OperationState_OPERATION_STATE_DENIED:    "collected",
		corev1.OperationState_OPERATION_STATE_AMBIGUOUS: "released",
	} {
		f := newFake(t, Options{})
		f.try = inState(state)
		if f.post(t, callOf("x__main__echo", "null")); f.history() != echoed+want {
			t.Errorf("%s: %s", state, f.history())
		}
	}
	f := newFake(t, Options{})
	f.serve(newServer(t), brokenConnection{httptest.NewRecorder()}, strings.NewReader(callOf("x__main__echo", "{}")))
	if f.history() != echoed+"unwritten" {
		t.Error(f.history())
	}
}

func TestARequestPastTheBudgetIsBusyBeforeItIsRead(t *testing.T) {
	f, w := newFake(t, Options{}), httptest.NewRecorder()
	f.memory.Open("fake").Record(24 << 20)
	body := strings.NewReader(callOf("x__main__echo", "{}") + strings.Repeat(" ", 3<<20))
	f.serve(newServer(t), w, body)
	if w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") == "" || int64(body.Len()) != body.Size() {
		t.Errorf("got %d %v after reading %d bytes", w.Code, w.Header(), body.Size()-int64(body.Len()))
	}
}

func TestALargeAnswerWaitsInTheLedgerUntilThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, Options{})
		other := f.memory.Open("fake")
		other.Record(24 << 20)
		time.AfterFunc(time.Second, other.Close)
		f.try = func(context.Context) (worker.Result, error) {
			return worker.Result{JSON: `"` + strings.Repeat("x", 3<<20) + `"`}, nil
		}
		w := f.post(t, callOf("x__main__echo", "{}"))
		if history := f.history(); w.Body.Len() < 3<<20 || !strings.HasSuffix(history, "released; collected") {
			t.Errorf("%d bytes after %q", w.Body.Len(), history)
		}
	})
}
