package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// process is one server of a plane. It keeps its log file open for as long as it
// runs, so another process that gets its pid after a reboot is never mistaken for it.
type process struct {
	name, dir string
	// tied processes die with this one.
	tied bool
}

var errPortTaken = errors.New("a port was taken")

func (p process) logPath() string { return filepath.Join(p.dir, p.name+".log") }
func (p process) pidPath() string { return filepath.Join(p.dir, p.name+".pid") }

func (p process) alive() bool { return isHeld(p.logPath()) }

func (p process) start(program string, args []string) (exited <-chan error, err error) {
	// Remove the old pid first, or it would seem to belong to the process that holds the new log.
	if err := os.RemoveAll(p.pidPath()); err != nil {
		return nil, err
	}
	log, err := createHeld(p.logPath())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := exec.Command(program, args...)
	command.Dir, command.Env = p.dir, serverEnvironment()
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = processAttributes(p.tied)

	started, done := make(chan error), make(chan error, 1)
	go func() {
		// Linux ties a child to the thread that started it, not to the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := command.Start()
		started <- err
		if err == nil {
			done <- command.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	if err := os.WriteFile(p.pidPath(), []byte(strconv.Itoa(command.Process.Pid)), 0o600); err != nil {
		return nil, errors.Join(err, command.Process.Kill())
	}
	return done, nil
}

// serverEnvironment drops the user's ETCD_ variables, which etcd reads as flags.
func serverEnvironment() []string {
	environment := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ETCD_") })
	return append(environment, "ETCD_UNSUPPORTED_ARCH="+runtime.GOARCH)
}

// stop kills the process. A clean shutdown would take up to a minute, and etcd needs none.
func (p process) stop() error {
	if !p.alive() {
		return nil
	}
	killErr := p.kill()
	for deadline := time.Now().Add(time.Minute); p.alive(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("%s does not stop: end the process that has %s open", p.name, p.logPath()), killErr)
		}
	}
	return nil
}

func (p process) kill() error {
	data, err := os.ReadFile(p.pidPath())
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(data))
	if err != nil || pid <= 1 {
		return fmt.Errorf("%s holds no pid", p.pidPath())
	}
	running, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return errors.Join(running.Kill(), running.Release())
}

// failure explains a start that went wrong with the end of the log.
func (p process) failure(what string) error {
	data, err := os.ReadFile(p.logPath())
	if err != nil {
		return fmt.Errorf("%s %s, and left no log: %w", p.name, what, err)
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	err = fmt.Errorf("%s %s; %s ends:\n%s", p.name, what, p.logPath(), strings.Join(lines[max(0, len(lines)-5):], "\n"))
	if strings.Contains(string(data), "bind: ") {
		return fmt.Errorf("%w: %w", errPortTaken, err)
	}
	return err
}
