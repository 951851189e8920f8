package mcpserver

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/tool"
)

const (
	// maxMessageBytes leaves room for the largest arguments, spaced or escaped.
	maxMessageBytes = 4 * tool.MaxArgumentBytes
	// maxBatch is how many messages one array may hold, in the revisions that have such arrays.
	maxBatch = 64
)

// Revisions of MCP are dates, so they compare as text.
const (
	// assumedRevision is that of a request that names none.
	assumedRevision    = "2025-03-26"
	noBatchesSince     = "2025-06-18"
	lastWithInitialize = "2025-11-25"
	// From statelessSince on, each request says in its _meta what initialize used to settle.
	statelessSince = "2026-07-28"
)

func revisions() []string {
	return []string{statelessSince, lastWithInitialize, noBatchesSince, assumedRevision, "2024-11-05"}
}

// message is a JSON-RPC request or notification.
type message struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  params         `json:"params"`

	// fault is why it could not be read whole.
	fault *rpcError
}

// params are those of every method that the server has.
type params struct {
	Meta struct {
		ProgressToken jsontext.Value `json:"progressToken"`
		Revision      string         `json:"io.modelcontextprotocol/protocolVersion"`
		Capabilities  jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
	} `json:"_meta"`
	ProtocolVersion string         `json:"protocolVersion"`
	Name            string         `json:"name"`
	Arguments       jsontext.Value `json:"arguments"`
	URI             string         `json:"uri"`
	Cursor          string         `json:"cursor"`
	RequestID       jsontext.Value `json:"requestId"`
	Notifications   subscription   `json:"notifications"`
}

func (m *message) isRequest() bool { return m.ID != nil && m.Method != "" }

// lenient leaves repeated keys and bad text to whoever can say what is wrong with them. In encoding, it turns bad
// text, such as half a surrogate pair, into U+FFFD.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// parse reads one message or a batch. What it cannot read becomes a message with a fault.
func parse(text []byte, revision string) []message {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		return []message{parseOne(text)}
	}
	var messages []message
	d := jsontext.NewDecoder(bytes.NewBuffer(text), lenient)
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' && len(messages) <= maxBatch {
		var one jsontext.Value
		if one, err = d.ReadValue(); err == nil {
			messages = append(messages, parseOne(one))
		}
	}
	if err != nil || revision >= noBatchesSince || len(messages) == 0 || len(messages) > maxBatch {
		return []message{{fault: refusal(invalidRequest, "send one message, or before %s an array of at most %d", noBatchesSince, maxBatch)}}
	}
	return messages
}

func parseOne(text []byte) (m message) {
	err := json.Unmarshal(text, &m, lenient)
	if err != nil {
		var head struct {
			ID jsontext.Value `json:"id"`
		}
		if json.Unmarshal(text, &head, lenient) != nil {
			return message{fault: refusal(parseError, "the message is not one JSON object")}
		}
		m = message{ID: head.ID, fault: refusal(invalidParams, "%.300s", err.Error())}
	}
	switch {
	case m.ID != nil && !isID(m.ID):
		return message{fault: refusal(invalidRequest, "the id must be a number or a string, of at most %d bytes", maxIDBytes)}
	case m.fault == nil && m.Version != "2.0":
		m.fault = refusal(invalidRequest, `"jsonrpc" must be "2.0"`)
	}
	return m
}

const maxIDBytes = 1024

// isID reports whether a value can name a request, or be a progress token.
func isID(v jsontext.Value) bool { return (v.Kind() == '"' || v.Kind() == '0') && len(v) <= maxIDBytes }

// The codes of JSON-RPC and MCP.
const (
	parseError          = -32700
	invalidRequest      = -32600
	methodNotFound      = -32601
	invalidParams       = -32602
	internalError       = -32603
	headerMismatch      = -32020
	unsupportedRevision = -32022
)

type rpcError struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

func (e *rpcError) Error() string { return e.Message }

func refusal(code int, format string, args ...any) *rpcError {
	return &rpcError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// status is the HTTP status that goes with the error. Clients of the older revisions read a method's error only from
// a 200, and take a 404 for a lost session.
func (e *rpcError) status(stateless bool) int {
	switch {
	case (e.Code == methodNotFound || e.Code == invalidParams) && !stateless:
		return http.StatusOK
	case e.Code == methodNotFound:
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

// outgoing is a response or a notification.
type outgoing struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  result         `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
}

func notification(method string, params jsontext.Value) jsontext.Value {
	return encode(outgoing{Version: "2.0", Method: method, Params: params})
}

// result is a method's answer: a struct that embeds common.
type result interface{ fields() *common }

// common is what any result may carry.
type common struct {
	Meta       object `json:"_meta,omitzero"`
	ResultType string `json:"resultType,omitzero"`
	TTL        *int   `json:"ttlMs,omitzero"`
	CacheScope string `json:"cacheScope,omitzero"`
}

func (c *common) fields() *common { return c }

// cacheable tells a client that must be told to ask again each time, and to share the answer with nobody.
func cacheable(x *exchange, r result) result {
	if x.stateless() {
		r.fields().TTL, r.fields().CacheScope = new(0), "private"
	}
	return r
}

type object = map[string]jsontext.Value

// encode writes a value, on one line, whose raw parts are valid JSON already; so it cannot fail.
func encode[T any](value T) jsontext.Value {
	text, _ := json.Marshal(value, lenient)
	return text
}
