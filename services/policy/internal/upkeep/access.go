package upkeep

import (
	"context"

	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/services/policy/internal/authority"
)

// auditAccess returns a chore that records the access file whenever this
// replica has loaded another. Doing so at start-up too catches a file that was
// changed while no replica ran.
func auditAccess(st *authority.Store, source *access.Source) func(context.Context) error {
	var recorded string
	return func(ctx context.Context) error {
		file := source.File()
		if file.Digest() == recorded {
			return nil
		}
		err := st.RecordAccess(ctx, file)
		if err == nil {
			recorded = file.Digest()
		}
		return err
	}
}
