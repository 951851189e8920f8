package stackcmd

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/lumen/lumen/cmd/lumen/internal/cli/app"
	"github.com/lumen/lumen/internal/dev/localstack"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
	"github.com/lumen/lumen/internal/platform/access"
	"github.com/lumen/lumen/internal/platform/printable"
)

// The prefix keeps a real deployment's contexts from being overwritten.
const contextPrefix = "dev-"

// devSummary is what lumen dev prints once it is ready.
type devSummary struct {
	Dir          string       `json:"dir"`
	ContextsFile string       `json:"contexts_file"`
	Contexts     []string     `json:"contexts"`
	Current      string       `json:"current_context"`
	Workspaces   []string     `json:"workspaces"`
	Services     []devService `json:"services"`
	Database     string       `json:"database"`
	// PostgresPID is 0 for the server of LUMEN_DATABASE_URL.
	PostgresPID int `json:"postgres_pid"`

	ConsoleURL      string `json:"console_url"`
	GatewayURL      string `json:"gateway_url"`
	AuditKey        string `json:"audit_key"`
	ConnectionsFile string `json:"connections_file"`
	WebhooksFile    string `json:"webhooks_file"`
}

type devService struct {
	Name     string `json:"name"`
	Address  string `json:"address"`
	AdminURL string `json:"admin_url"`
	PID      int    `json:"pid"`
}

// describe writes the contexts, and sums the stack up.
func describe(stack *localstack.Stack, server *postgres.Server, settings devSettings) (*devSummary, error) {
	s := &devSummary{
		Dir: settings.dir, Workspaces: settings.workspaces, Database: stack.Database.Name, AuditKey: stack.AuditKey,
		ConsoleURL: stack.Replicas(localstack.Console)[0].WebURL, GatewayURL: stack.Replicas(localstack.Gateway)[0].WebURL,
		ConnectionsFile: settings.connections, WebhooksFile: settings.webhooks,
	}
	for _, r := range stack.Replicas() {
		s.Services = append(s.Services, devService{string(r.Service), r.Address, r.AdminURL, r.Process().PID()})
	}
	if server.Local() {
		s.PostgresPID = server.Process().PID()
	}
	return s, s.writeContexts(stack, settings.people())
}

func (s *devSummary) writeContexts(stack *localstack.Stack, people []access.Entry) (err error) {
	if s.ContextsFile, err = app.ConfigPath(); err != nil {
		return err
	}
	config, err := app.LoadConfig(s.ContextsFile)
	if err != nil {
		return err
	}
	for _, person := range people {
		files, err := stack.Identities.Files(person.ID)
		if err != nil {
			return err
		}
		name := contextPrefix + string(person.Role)
		s.Contexts = append(s.Contexts, name)
		c := app.Context{Cert: files.Cert, Key: files.Key, Bundle: files.Bundle, Workspace: s.Workspaces[0], AuditKey: s.AuditKey}
		for _, service := range localstack.Services() {
			c.Endpoint(string(service)).Address = stack.Peer(service).Address
		}
		config.Contexts[name] = c
	}
	if config.Current == "" {
		config.Current = s.Contexts[0]
	}
	s.Current = config.Current
	return config.Save(s.ContextsFile)
}

func (s *devSummary) print(a *app.App) error {
	if a.JSON {
		return a.PrintJSONLine(s)
	}
	a.Printf("%s Ctrl-C stops it.\n\n", a.Paint(app.Good, "Lumen is running."))
	var rows [][]string
	for _, service := range s.Services {
		rows = append(rows, []string{service.Name, service.Address, service.AdminURL + "/metrics"})
	}
	a.Table([]string{"SERVICE", "ADDRESS", "METRICS"}, rows)
	server := "a local PostgreSQL"
	if s.PostgresPID == 0 {
		server = "the server of " + postgres.URLVariable
	}
	a.Printf("\n")
	a.Fields("Console", s.ConsoleURL, "Gateway", s.GatewayURL+" (plain HTTP, so a client needs no CA)",
		"Workspaces", strings.Join(s.Workspaces, ", "), "Contexts", strings.Join(s.Contexts, ", "), "Current context", s.Current,
		"Connections", s.ConnectionsFile, "Webhooks", s.WebhooksFile,
		"Database", s.Database+", on "+server, "Logs", filepath.Join(s.Dir, "logs"))

	if os.Getenv("LUMEN_CONFIG") != "" {
		a.Printf("\nIn another terminal, first: export LUMEN_CONFIG=%s\n", printable.ShellWord(s.ContextsFile))
	}
	a.NextForOthers("in another terminal, see who you are", "--context", contextPrefix+"operator", "whoami")
	a.NextForOthers("get into the console", "--context", contextPrefix+"reviewer", "console", "open")
	a.NextForOthers("import a package", "--context", contextPrefix+"operator", "import-agent-plugin", "--help")
	a.NextForOthers("see what can be installed", "--context", contextPrefix+"reviewer", "catalog", "list")
	a.NextForOthers("give an agent a URL and a token", "--context", contextPrefix+"worker", "session", "open")
	return nil
}
