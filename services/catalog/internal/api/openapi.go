package api

import (
	"context"
	"errors"

	"connectrpc.com/connect"

	"github.com/lumen/lumen/internal/tool"
	catalogv1 "github.com/lumen/lumen/pkg/gen/lumen/catalog/v1"
	"github.com/lumen/lumen/services/catalog/internal/store"
)

type openAPIState struct{}

func newOpenAPIState() openAPIState { return openAPIState{} }

// ImportOpenAPI is not served yet.
func (h *Handler) ImportOpenAPI(context.Context, *connect.ClientStream[catalogv1.ImportOpenAPIRequest]) (*catalogv1.ImportOpenAPIResponse, error) {
	return nil, connect.NewError(connect.CodeUnimplemented, errors.New("this catalog does not import OpenAPI documents"))
}

func (h *Handler) openAPITool(context.Context, store.Visible, string) (*tool.Definition, error) {
	return nil, connect.NewError(connect.CodeUnimplemented, errors.New("this catalog does not import OpenAPI documents"))
}
