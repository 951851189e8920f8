package serve

import (
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/budget"
	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/internal/platform/identity"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	// requestBytes is what a request holds besides its messages: a stack, headers and contexts.
	requestBytes = 16 << 10
	// messageCopies counts a message as it is on the wire, and decoded.
	messageCopies = 2
	// prefixBytes is the length of the flags and size that go before each message of gRPC.
	prefixBytes = 5
)

func messageCost(size int64) int64 { return requestBytes + messageCopies*size }

// unstarted marks a refusal that came before any handler, so that even a command can be repeated.
func unstarted(err error) *fault.Error { return fault.From(err).With(identity.Unstarted, "true") }

// meteredBody charges for the largest message of a request as soon as its size is known, so that one which
// does not fit is refused unread. Connect holds one message of a stream at a time.
type meteredBody struct {
	io.ReadCloser
	call *call
	// enveloped is false when the whole body is one message.
	enveloped bool
	prefix    []byte // the part of a prefix that has come
	left      int64  // of the current message
	largest   int64
	charged   int64
}

func meter(c *call, r *http.Request) *meteredBody {
	kind := r.Header.Get("Content-Type")
	b := &meteredBody{ReadCloser: r.Body, call: c}
	b.enveloped = strings.HasPrefix(kind, "application/grpc") || strings.HasPrefix(kind, "application/connect")
	if !b.enveloped {
		b.left = max(r.ContentLength, 0)
		b.largest = b.left
	}
	return b
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.measure(p[:n])
	// Connect keeps no more of a message than its limit.
	if size := min(b.largest, maxMessageBytes); size > b.charged {
		if refusal := b.call.memory.Charge(messageCopies * (size - b.charged)); refusal != nil {
			b.call.unread, b.call.outcome = unstarted(refusal), fault.Name(corev1.Reason_REASON_BUSY)
			return 0, b.call.unread.Connect()
		}
		b.charged = size
	}
	return n, err
}

func (b *meteredBody) measure(data []byte) {
	for len(data) > 0 {
		switch n := min(b.left, int64(len(data))); {
		case n > 0:
			b.left, data = b.left-n, data[n:]
		case !b.enveloped:
			b.largest, data = b.largest+int64(len(data)), nil
		default:
			n := min(prefixBytes-len(b.prefix), len(data))
			if b.prefix, data = append(b.prefix, data[:n]...), data[n:]; len(b.prefix) == prefixBytes {
				b.left, b.prefix = int64(binary.BigEndian.Uint32(b.prefix[1:])), b.prefix[:0]
				b.largest = max(b.largest, b.left)
			}
		}
	}
}

// memoryCharger moves a request's memory to its workspace, and charges for the answers.
type memoryCharger struct{}

func (memoryCharger) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		c := ctx.Value(callKey{}).(*call)
		if err := c.chargeWorkspace(request.Any()); err != nil {
			return nil, err
		}
		response, err := next(ctx, request)
		if err != nil {
			return nil, err
		}
		// The answer to a read can be dropped and asked for again. That to a command must arrive.
		if !c.route.revocable {
			c.memory.RecordUpTo(answerCost(response.Any()))
		} else if err := c.memory.ChargeUpTo(answerCost(response.Any())); err != nil {
			return nil, err
		}
		return response, nil
	}
}

func (memoryCharger) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		if c := ctx.Value(callKey{}).(*call); c.memory != nil {
			conn = chargedStream{conn, c}
		}
		return next(ctx, conn)
	}
}

func (memoryCharger) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

type chargedStream struct {
	connect.StreamingHandlerConn
	call *call
}

func (s chargedStream) Receive(message any) error {
	if err := s.StreamingHandlerConn.Receive(message); err != nil {
		return err
	}
	return s.call.chargeWorkspace(message)
}

// Send gives the charge back afterwards, since a stream may then be idle for hours.
func (s chargedStream) Send(message any) error {
	cost := answerCost(message)
	s.call.memory.Record(cost)
	defer s.call.memory.Refund(cost)
	return s.StreamingHandlerConn.Send(message)
}

func answerCost(answer any) int64 {
	message, _ := answer.(proto.Message)
	return messageCost(int64(proto.Size(message)))
}

// chargeWorkspace moves the memory of an agent's request to the workspace that it names. A person's stays
// their own, so that no flood in a workspace keeps its reviewer from stopping it.
func (c *call) chargeWorkspace(request any) error {
	var name string
	switch m := request.(type) {
	case interface{ GetWorkspace() string }:
		name = m.GetWorkspace()
	case interface{ GetCall() *corev1.ToolCall }:
		name = m.GetCall().GetWorkspace()
	case interface{ GetOrigin() *policyv1.CallOrigin }:
		name = m.GetOrigin().GetWorkspace()
	}
	if name == "" || (c.caller.Role != access.Worker && !c.caller.Role.IsService()) {
		return nil
	}
	if _, err := c.caller.Workspace(name); err != nil {
		return nil //nolint:nilerr // The handler refuses it, and audits that.
	}
	if err := c.memory.MoveTo(name); err != nil {
		return unstarted(err)
	}
	return nil
}

// reserve counts a request against its caller's quotas, and opens its account.
func (s *Server) reserve(caller access.Caller, route *route) (*budget.Account, *fault.Error) {
	if route.unmetered {
		return nil, nil
	}
	// A service acts for many callers, each of whom was counted where they came in.
	if !caller.Role.IsService() {
		if err := s.Rate.Allow(caller.ID); err != nil {
			return nil, unstarted(err)
		}
	}
	// Where the workspace is known already, one that is full refuses a request unread.
	owner := caller.ID
	if own := caller.Workspaces(); caller.Role == access.Worker && len(own) == 1 {
		owner = own[0]
	}
	memory := s.Memory.Open(owner)
	if err := memory.Charge(requestBytes); err != nil {
		memory.Close()
		return nil, unstarted(err)
	}
	return memory, nil
}
