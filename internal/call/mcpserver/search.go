package mcpserver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/tool"
	"github.com/lumen/lumen/internal/call/toolsearch"
	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// No frozen tool can have these names: each of theirs holds "__".
const (
	findTools    = "find_tools"
	describeTool = "describe_tool"
	callByName   = "call_tool"
)

const (
	defaultFound  = 5
	maxFound      = 50
	maxQueryBytes = 4096
	summaryBytes  = 200
)

const searchInstructions = ` The tools are not listed: search them with find_tools, ` +
	`read one's arguments with describe_tool, and call it with call_tool.`

const nameProperty = `"name":{"type":"string","description":"The tool's name, as find_tools gave it."}`

func (ts *Tools) searchTools() []definition {
	readOnly := !slices.ContainsFunc(ts.sorted, func(t *Tool) bool { return !t.ReadOnly })
	return []definition{{
		Name: findTools, Title: "Find tools", Annotations: annotations{ReadOnly: true},
		Description: "Searches the tools that you can call, and returns their names and short descriptions, best first. " +
			"If none fits, search again in other words.",
		InputSchema: jsontext.Value(`{"type":"object","required":["query"],"properties":{
			"query":{"type":"string","description":"What you want to do, in a few words."},
			"limit":{"type":"integer","minimum":1,"description":"How many tools to return: 5 by default, at most 50."}}}`),
	}, {
		Name: describeTool, Title: "Describe a tool", Annotations: annotations{ReadOnly: true},
		Description: "Returns a tool's whole description and the JSON Schema of its arguments. Read it before the first call.",
		InputSchema: jsontext.Value(`{"type":"object","required":["name"],"properties":{` + nameProperty + `}}`),
	}, {
		Name: callByName, Title: "Call a tool", Annotations: annotations{ReadOnly: readOnly},
		Description: "Calls a tool that find_tools found, and returns its result.",
		InputSchema: jsontext.Value(`{"type":"object","required":["name"],"properties":{` + nameProperty + `,
			"arguments":{"type":"object","additionalProperties":true,
				"description":"The tool's arguments, as describe_tool gives their schema."}}}`),
	}}
}

func (ts *Tools) buildIndex() *toolsearch.Index {
	entries := make([]toolsearch.Tool, len(ts.sorted))
	for i, t := range ts.sorted {
		entries[i] = toolsearch.Tool{
			Name: t.Name, Title: t.Title, Source: t.Source(), Description: t.Description, InputSchema: t.InputSchema,
		}
	}
	return toolsearch.New(entries)
}

// searchArguments are those of all three tools.
type searchArguments struct {
	Query     string         `json:"query"`
	Limit     float64        `json:"limit"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// search handles a call of one of the three tools. For call_tool it returns the real tool and its arguments, and for
// any other name nothing.
func (ts *Tools) search(x *exchange) (t *Tool, arguments jsontext.Value, local *answer) {
	name := x.Params.Name
	if name != findTools && name != describeTool && name != callByName {
		return nil, nil, nil
	}
	var given searchArguments
	var err error
	if x.Params.Arguments != nil {
		// A model that puts the tool's arguments beside its name must not get a call without them.
		err = json.Unmarshal(x.Params.Arguments, &given, json.RejectUnknownMembers(name == callByName))
	}
	t = ts.byName[given.Name]
	switch {
	case err != nil:
		err = invalidArguments("the arguments do not meet the schema of %s: %.300s", name, err.Error())
	case name == findTools:
		local, err = ts.find(given, x.session.Options())
	case t == nil:
		err = invalidArguments("there is no tool named %.200q; give a name that %s returned", given.Name, findTools)
	case name == describeTool:
		if err = x.awaitRoom(t.size()); err == nil {
			local = structured(encode(t.definition(x.session.Options())))
		}
	}
	if err != nil {
		local = failure(asError(err))
	}
	return t, given.Arguments, local
}

type found struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (ts *Tools) find(given searchArguments, options Options) (*answer, error) {
	if strings.TrimSpace(given.Query) == "" || len(given.Query) > maxQueryBytes || given.Limit < 0 {
		return nil, invalidArguments("%s needs a query of 1 to %d bytes, and takes a limit above zero", findTools, maxQueryBytes)
	}
	var tools []found
	add := func(t *Tool) { tools = append(tools, found{t.listedName(options), summary(t.description())}) }
	limit, named := cmp.Or(int(min(given.Limit, maxFound)), defaultFound), ts.byName[strings.TrimSpace(given.Query)]
	if named != nil {
		add(named)
	}
	for _, i := range ts.index().Find(given.Query, limit) {
		if ts.sorted[i] != named && len(tools) < limit {
			add(ts.sorted[i])
		}
	}
	return structured(encode(object{"tools": encode(tools)})), nil
}

// summary is the start of a description, on one line.
func summary(description string) string {
	text := strings.Join(strings.Fields(tool.Storable(description, 8*summaryBytes)), " ")
	if len(text) <= summaryBytes {
		return text
	}
	return tool.Storable(text, summaryBytes) + "…"
}

func invalidArguments(format string, args ...any) error {
	return fault.New(corev1.Reason_REASON_INVALID_ARGUMENTS, format, args...)
}
