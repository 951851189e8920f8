package app

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/lumen/lumen/internal/platform/printable"
)

// PrintJSON prints one indented JSON value. A protobuf message, at any depth,
// has its proto field names and all of its fields.
func (a *App) PrintJSON(value any) error { return a.printJSON(value, true) }

// PrintJSONLine prints one item of a stream, as JSON Lines.
func (a *App) PrintJSONLine(value any) error { return a.printJSON(value, false) }

// Print prints value with --json, and otherwise calls human.
func (a *App) Print(value any, human func()) error {
	if a.JSON {
		return a.PrintJSON(value)
	}
	human()
	return nil
}

func (a *App) printJSON(value any, indent bool) error {
	text, err := json.Marshal(value, jsonOptions(indent))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(a.Out, printable.JSON(string(text)))
	return err
}

func jsonOptions(indent bool) json.Options {
	options := json.JoinOptions(
		json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true),
		json.WithMarshalers(json.MarshalFunc(protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal)),
	)
	if indent {
		return json.JoinOptions(options, jsontext.WithIndent("  "))
	}
	return options
}
