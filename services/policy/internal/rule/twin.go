package rule

// AfterTwin judges again a call that waited for a twin, now that the twin is
// settled. If that took effect, only a person may approve the call. If it did
// not, the call waits for any other twin, or a standing approval may cover it.
func (o *Operation) AfterTwin(settled State, f Facts, waits Waits) Move {
	if settled != Failed {
		o.TwinID = ""
		o.Message = "the same call took effect while this one waited, so a reviewer must approve it; repeat it with the same key"
		return Move{}
	}
	o.TwinID = f.TwinOf(o)
	s := coveringStanding(o, f)
	if s == nil {
		return Move{}
	}
	o.ApprovedBy, o.StandingID = s.GrantedBy, s.ID
	return o.approveUntil(f.Now.Add(waits.Approval))
}
