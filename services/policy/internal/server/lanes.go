package server

import "github.com/lumen/lumen/services/policy/internal/ledger"

// Lanes is ledger.Lanes.
type Lanes = ledger.Lanes

// StartLanes is ledger.StartLanes.
var StartLanes = ledger.StartLanes
