package database

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lumen/lumen/internal/platform/fault"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// Fault turns a failure that may pass, such as a lost database or a deadlock,
// into UNAVAILABLE. It returns any other error, and nil, as it is.
func Fault(err error) error {
	if err == nil || fault.Is(err) {
		return err
	}
	var message string
	switch code := sqlState(err); {
	case loginRefused(err, code):
		message = "PostgreSQL refuses this service's login; check the role, password and database in its --database-url"
	case code == pgerrcode.DeadlockDetected, code == pgerrcode.SerializationFailure, code == pgerrcode.LockNotAvailable:
		message = "the request collided with another in the database; try again"
	case lost(err, code):
		message = "the database cannot be reached or cannot take writes; try again, or run lumen doctor"
	default:
		return err
	}
	return fault.New(corev1.Reason_REASON_UNAVAILABLE, "%s", message).Because(err)
}

func loginRefused(err error, code string) bool {
	return pgerrcode.IsInvalidAuthorizationSpecification(code) || code == pgerrcode.InvalidCatalogName ||
		code == pgerrcode.InsufficientPrivilege && isConnectError(err)
}

func lost(err error, code string) bool {
	switch {
	case errors.Is(err, context.Canceled):
		return false
	case isConnectError(err):
		return true
	case errors.Is(err, context.DeadlineExceeded):
		return false
	case code != "":
		// A primary that has become a standby answers that it is read-only.
		return pgerrcode.IsConnectionException(code) || pgerrcode.IsOperatorIntervention(code) ||
			pgerrcode.IsInsufficientResources(code) || code == pgerrcode.ReadOnlySQLTransaction
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

func isConnectError(err error) bool {
	_, ok := errors.AsType[*pgconn.ConnectError](err)
	return ok
}
