package localstack

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/lumen/lumen/internal/dev/localstack/child"
	"github.com/lumen/lumen/internal/dev/localstack/postgres"
)

// The catalog's default ports; those of the other services follow them.
const usualPort, usualAdminPort = 7401, 9401

// webPort is the second port of the gateway or the console.
type webPort struct {
	flag, path string
	usual      int
}

var webPorts = map[Service]webPort{Gateway: {"--mcp-listen", "/mcp", 7411}, Console: {"--web-listen", "", 7480}}

// place decides the ports of a service's replicas.
func (s *Stack) place(service Service, order int) error {
	if s.config.Replicas[service] == 0 {
		address, err := s.reserve(0)
		s.addresses[service] = []string{address}
		return err
	}
	for i := range s.config.Replicas[service] {
		address, err := s.reserve(usualPort + order)
		if err != nil {
			return err
		}
		admin, err := s.reserve(usualAdminPort + order)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%s-%d", service, i)
		r := &Replica{
			Service: service, Name: name, Address: address, AdminURL: "http://" + admin, LogFile: s.logFile(name),
			args: []string{"--listen", address, "--admin-listen", admin},
		}
		if port, ok := webPorts[service]; ok {
			web, err := s.reserve(port.usual)
			if err != nil {
				return err
			}
			r.WebURL, r.args = "http://"+web+port.path, append(r.args, port.flag, web)
		}
		s.addresses[service] = append(s.addresses[service], address)
		s.replicas[service] = append(s.replicas[service], r)
	}
	return nil
}

// plan decides the program, flags and environment of a service's replicas, once all have their ports.
func (s *Stack) plan(service Service) error {
	if len(s.replicas[service]) == 0 {
		return nil
	}
	program, err := s.config.program(service)
	if err != nil {
		return err
	}
	args, err := s.flags(service)
	if err != nil {
		return err
	}
	env, err := s.environment(service)
	for _, r := range s.replicas[service] {
		r.program, r.env, r.args = program, env, append(r.args, args...)
	}
	return err
}

func (s *Stack) reserve(usual int) (string, error) {
	if !s.config.UsualPorts {
		usual = 0
	}
	port, err := child.ReservePort(usual)
	if err != nil {
		return "", err
	}
	s.ports = append(s.ports, port)
	return port.Address(), nil
}

func (s *Stack) flags(service Service) ([]string, error) {
	files, err := s.Identities.Files(service.ID())
	if err != nil {
		return nil, err
	}
	args := []string{"--cert", files.Cert, "--key", files.Key, "--bundle", files.Bundle, "--access-file", s.Identities.Access}
	callees, ifRunning := service.calls()
	callees = append(callees, slices.DeleteFunc(ifRunning, func(c Service) bool { return len(s.replicas[c]) == 0 })...)
	for _, callee := range callees {
		addresses, err := s.linkAll(service, callee, s.addresses[callee])
		if err != nil {
			return nil, err
		}
		args = append(args, "--"+string(callee), addresses)
	}
	switch {
	case service == Policy && len(s.replicas[Gateway]) > 0:
		args = append(args, "--gateway-url", s.replicas[Gateway][0].WebURL)
	case service == Console:
		args = append(args, "--url", s.replicas[Console][0].WebURL,
			"--session-key-file", s.path(sessionKeyFile), "--audit-key", s.AuditKey)
	}
	return append(args, s.config.Flags[service]...), nil
}

// environment carries the database URL, whose password ps would show in a flag.
func (s *Stack) environment(service Service) ([]string, error) {
	env := child.Environ()
	if service == Policy {
		// Not a flag, which a policy of the last release would refuse.
		env = append(env, "LUMEN_AUDIT_KEY_FILE="+s.AuditKeyFile)
	}
	if role := service.role(); role != "" {
		u, err := url.Parse(s.Database.URL(role))
		if err != nil {
			return nil, err
		}
		if u.Host, err = s.linkAll(service, "", strings.Split(u.Host, ",")); err != nil {
			return nil, err
		}
		env = append(env, postgres.URLVariable+"="+u.String())
	}
	return append(env, s.config.Env[service]...), nil
}

// linkAll returns the addresses by which one service reaches another, with commas.
func (s *Stack) linkAll(from, to Service, addresses []string) (_ string, err error) {
	linked := slices.Clone(addresses)
	for i := 0; i < len(linked) && s.config.Link != nil && err == nil; i++ {
		linked[i], err = s.config.Link(from, to, linked[i])
	}
	return strings.Join(linked, ","), err
}

// migrate runs the service's own migration step, as the owner role.
func (s *Stack) migrate(ctx context.Context, service Service) error {
	if service.role() == "" || len(s.replicas[service]) == 0 {
		return nil
	}
	cmd := exec.CommandContext(ctx, s.replicas[service][0].program, "migrate")
	cmd.Env = append(child.Environ(), postgres.URLVariable+"="+s.Database.URL(postgres.Owner))
	// An interrupted migration would be left marked as dirty, so it may finish.
	cmd.Cancel = nil
	log := s.logFile(string(service) + "-migrate")
	process, err := child.StartLogged(cmd, log, syscall.SIGTERM)
	if err == nil {
		err = process.Wait()
	}
	if err != nil {
		return fmt.Errorf("%s migrate: %w\n%s", service.Binary(), err, child.Tail(log))
	}
	return nil
}
