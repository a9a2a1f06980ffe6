package peers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	pollInterval = 20 * time.Millisecond
)

// Server is a running PostgreSQL 15, with the C locale, UTF-8 and UTC.
type Server struct {
	// URL connects as the superuser postgres, with no password.
	URL  string
	Port int

	dir     string
	process *os.Process
	exited  chan struct{}
}

// Postgres starts a server that stops when the test ends. Each setting is
// name=value, as for postgres -c.
func Postgres(tb testing.TB, settings ...string) *Server {
	tb.Helper()
	s, err := StartPostgres(settings...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Stop)
	return s
}

// StartPostgres is [Postgres] for a TestMain. The caller must call Stop.
func StartPostgres(settings ...string) (*Server, error) {
	dir, err := os.MkdirTemp("", "mzlite-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, exited: make(chan struct{})}
	if err := s.start(settings); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return s, nil
}

// Stop ends the server and removes its files. A second call does nothing.
func (s *Server) Stop() {
	if s.process != nil {
		// SIGQUIT skips the shutdown checkpoint. It fails only if the server is gone.
		_ = s.process.Signal(syscall.SIGQUIT)
		<-s.exited
	}
	_ = os.RemoveAll(s.dir)
}

func (s *Server) start(settings []string) error {
	if err := s.initialize(); err != nil {
		return err
	}
	var err error
	if s.Port, err = freePort(); err != nil {
		return err
	}
	s.URL = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", s.Port)
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "-k", "", "-c", "timezone=UTC"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	cmd, err := s.command("postgres", args...)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = log, log
	err = cmd.Start()
	_ = log.Close() // The server has its own descriptor.
	if err != nil {
		return err
	}
	s.process = cmd.Process
	go func() {
		_ = cmd.Wait() // The log says why it ended.
		close(s.exited)
	}()
	if err := s.awaitReady(); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w:\n%s", err, output)
	}
	return nil
}

func (s *Server) initialize() error {
	cmd, err := s.command("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	if err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w:\n%s", err, output)
	}
	version, err := os.ReadFile(filepath.Join(s.dir, "data", "PG_VERSION"))
	if err != nil {
		return err
	}
	if version = bytes.TrimSpace(version); string(version) != "15" {
		return fmt.Errorf("%s is version %s, and the reference is 15", cmd.Path, version)
	}
	return nil
}

// awaitReady watches the status line of the pid file, as pg_ctl does.
func (s *Server) awaitReady() error {
	deadline := time.After(startTimeout)
	for {
		status, _ := os.ReadFile(filepath.Join(s.dir, "data", "postmaster.pid"))
		if bytes.Contains(status, []byte("\nready")) {
			return nil
		}
		select {
		case <-s.exited:
			return errors.New("the server exited")
		case <-deadline:
			return fmt.Errorf("the server was not ready in %v", startTimeout)
		case <-time.After(pollInterval):
		}
	}
}

// command prepares a program to run in the server's folder. PostgreSQL refuses
// to run as root, so root hands the folder and the process to nobody.
func (s *Server) command(name string, args ...string) (*exec.Cmd, error) {
	path, err := Program(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.Background(), path, args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC"}
	if os.Geteuid() != 0 {
		return cmd, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	return cmd, os.Chown(s.dir, uid, gid)
}

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	return port, listener.Close()
}
