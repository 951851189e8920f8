package egress

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/lumen/lumen/internal/call/upstream"
	"github.com/lumen/lumen/services/egress/internal/mcptool"
)

func registerMetrics(metrics prometheus.Registerer, network *upstream.Network, mcpTools *mcptool.Adapter) {
	metrics.MustRegister(
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "lumen_egress_sessions", Help: "MCP sessions that are open or being opened."},
			func() float64 { return float64(mcpTools.Sessions()) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "lumen_egress_connections", Help: "Open connections to upstreams."},
			func() float64 { return float64(network.Open()) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "lumen_egress_connections_opened_total", Help: "Connections that have been opened to upstreams."},
			func() float64 { return float64(network.Dialled()) }),
	)
}
