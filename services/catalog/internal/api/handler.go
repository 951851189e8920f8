// Package api translates between the catalog's RPCs, the parsers and the store.
package api

import (
	"log/slog"

	"golang.org/x/sync/semaphore"

	"github.com/lumen/lumen/services/catalog/internal/store"
)

// maxWorking bounds the imports that are being parsed and stored, so that reads
// keep their share of the processors. Others wait with their uploads on disk.
const maxWorking = 2

// Handler serves CatalogService.
type Handler struct {
	store     *store.Store
	log       *slog.Logger
	uploads   *uploads
	working   *semaphore.Weighted
	manifests *manifests
}

// New returns a Handler that takes up to maxUploads imports at a time.
func New(s *store.Store, log *slog.Logger, maxUploads int) *Handler {
	return &Handler{
		store: s, log: log, manifests: newManifests(s),
		uploads: &uploads{limit: maxUploads, byWorkspace: map[string]int{}}, working: semaphore.NewWeighted(maxWorking),
	}
}
