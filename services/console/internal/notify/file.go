package notify

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lumen/lumen/internal/platform/access"
	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

const (
	maxWebhooks  = 200
	maxFileBytes = 1 << 20
)

const (
	standardFormat = "standard"
	slackFormat    = "slack"
)

// webhook is one entry of the webhooks file.
type webhook struct {
	Name       string   `yaml:"name"`
	Format     string   `yaml:"format"`
	URL        string   `yaml:"url"`
	URLFile    string   `yaml:"url_file"`
	SecretFile string   `yaml:"secret_file"`
	CAFile     string   `yaml:"ca_file"`
	Workspaces []string `yaml:"workspaces"`
	Events     []string `yaml:"events"`

	kinds []policyv1.NotificationKind
}

type document struct {
	Webhooks []webhook `yaml:"webhooks"`
}

// parseFile checks a webhooks file, whose relative paths start at dir. One fault refuses all of it.
func parseFile(text []byte, dir string) ([]webhook, error) {
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("it is over %d MiB; check that the path is right", maxFileBytes>>20)
	}
	var documents []document
	if err := yaml.Load(text, &documents, yaml.WithKnownFields(), yaml.WithAllDocuments()); err != nil {
		return nil, fmt.Errorf(`%w; under "webhooks", list each one's name, format, url or url_file, workspaces and events`, err)
	}
	documents = slices.DeleteFunc(documents, func(d document) bool { return d.Webhooks == nil })
	if len(documents) != 1 {
		return nil, errors.New(`it must hold one list, under "webhooks"; for none, write "webhooks: []"`)
	}
	hooks := documents[0].Webhooks
	if len(hooks) > maxWebhooks {
		return nil, fmt.Errorf("it lists %d webhooks; keep at most %d", len(hooks), maxWebhooks)
	}
	for i := range hooks {
		w := &hooks[i]
		err := w.complete(dir)
		if err == nil && slices.ContainsFunc(hooks[:i], func(other webhook) bool { return other.Name == w.Name }) {
			err = errors.New("an earlier one has this name; give each its own")
		}
		if err != nil {
			return nil, fmt.Errorf("webhook %d (%.64q): %w", i+1, w.Name, err)
		}
	}
	return hooks, nil
}

// complete checks an entry, and puts it in its normal form.
func (w *webhook) complete(dir string) error {
	w.Format = strings.ToLower(w.Format)
	switch {
	case !access.IsName(w.Name):
		return errors.New("its name must be up to 63 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit")
	case w.Format != standardFormat && w.Format != slackFormat:
		return fmt.Errorf("its format is %.20q; write standard or slack", w.Format)
	case (w.URL == "") == (w.URLFile == ""):
		return errors.New("give either url or, if the URL is a secret as Slack's are, url_file")
	case (w.Format == standardFormat) != (w.SecretFile != ""):
		return errors.New("the standard format is signed and needs a secret_file, and the slack format takes none")
	case len(w.Workspaces) == 0:
		return errors.New(`list its workspaces, or "*" for all`)
	case slices.Equal(w.Workspaces, []string{"*"}):
		w.Workspaces = nil
	}
	for _, name := range w.Workspaces {
		if !access.IsName(name) {
			return fmt.Errorf(`%.80q is not a workspace's name; write names as the access file does, or "*" alone`, name)
		}
	}
	if w.URL != "" {
		if err := checkURL(w.URL); err != nil {
			return err
		}
	}
	for _, path := range []*string{&w.URLFile, &w.SecretFile, &w.CAFile} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	if len(w.Events) == 0 {
		w.Events = []string{"waiting", "ambiguous", "drift", "suspension"}
	}
	for _, event := range w.Events {
		kind := policyv1.NotificationKind_value["NOTIFICATION_KIND_"+strings.ToUpper(event)]
		if kind == 0 {
			return fmt.Errorf("%.40q is not an event; use waiting, ambiguous, drift, suspension or checkpoint", event)
		}
		w.kinds = append(w.kinds, policyv1.NotificationKind(kind))
	}
	w.Events = nil
	return nil
}
