package chaos

import (
	"cmp"
	"slices"
	"strings"

	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

// checkClaims holds what callers were told against the upstreams' log and the ledger.
func (c *checker) checkClaims() {
	for _, told := range c.Claims {
		r := cmp.Or(c.byKey[told.Key], &record{})
		sentBefore := func(a Arrival) bool { return !a.Discarded && a.Time.Before(told.Asked) }
		switch {
		case told.Unsent && slices.ContainsFunc(r.arrivals, sentBefore):
			c.violate(Honest, "key %s had arrived, and its caller was then told that nothing was sent: %s", told.Key, told.Text)
		case !told.Succeeded:
		case r.GetState() != succeeded:
			c.violate(Honest, "key %s was told of a success, and is on record as %s", told.Key, r.GetState())
		case r.GetReason() != corev1.Reason_REASON_RESOLVED_BY_REVIEWER && !strings.Contains(told.Text, cmp.Or(c.Comments[told.Key], told.Key)):
			c.violate(Honest, "key %s was given the result of another call: %s", told.Key, told.Text)
		}
	}
}

func (c *checker) checkSecret() {
	look := func(place, text string) {
		if strings.Contains(text, c.Secret) {
			c.violate(SecretKept, "it is in %s", place)
		}
	}
	for _, op := range c.Operations {
		look(op.GetId(), op.GetArgumentsJson()+op.GetMessage()+op.GetResult().GetJson())
	}
	for _, e := range c.Audit {
		for _, value := range e.GetDetail() {
			look("an event of "+e.GetAction(), value)
		}
	}
	for _, told := range c.Replies {
		look("a reply to "+told.Key, told.Result)
	}
	for _, told := range c.Claims {
		look("an answer to "+told.Key, told.Text)
	}
	for place, text := range c.Texts {
		look(place, text)
	}
}
