package mcpserver

import (
	"context"
	"time"
)

// keepAliveInterval keeps an idle stream within the patience of proxies and clients.
const keepAliveInterval = 25 * time.Second

// subscription is the lists whose changes a client hears of.
type subscription struct {
	Tools     bool `json:"toolsListChanged,omitzero"`
	Resources bool `json:"resourcesListChanged,omitzero"`
}

// Changed tells the clients that listen to list the tools and skills again.
func (s *Server) Changed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) nextChange() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// listen answers subscriptions/listen, once the subscription is over.
func (s *Server) listen(x *exchange) result {
	var granted subscription
	if s.config.Changes {
		granted = x.Params.Notifications
	}
	meta := object{"io.modelcontextprotocol/subscriptionId": x.ID}
	acknowledge := func() {
		x.out.notify(notification("notifications/subscriptions/acknowledged",
			encode(object{"_meta": encode(meta), "notifications": encode(granted)})))
	}
	if granted == (subscription{}) {
		acknowledge()
	} else {
		s.announce(x.ctx, x.out, granted, object{"_meta": encode(meta)}, acknowledge)
	}
	return &common{Meta: meta}
}

// announce notifies a client of each change after ready, until the client leaves or the server stops.
func (s *Server) announce(ctx context.Context, out transport, lists subscription, params object, ready func()) {
	changed := s.nextChange()
	ready()
	for tick := time.Tick(keepAliveInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-s.serving.Done():
			return
		case <-tick:
			out.notify(nil)
		case <-changed:
			changed = s.nextChange()
			if lists.Tools {
				out.notify(notification("notifications/tools/list_changed", encode(params)))
			}
			if lists.Resources {
				out.notify(notification("notifications/resources/list_changed", encode(params)))
			}
		}
	}
}
