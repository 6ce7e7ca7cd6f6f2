package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
)

// plane is a control plane's folder and the processes that run from it.
type plane struct {
	dir       string
	programs  Programs
	throwaway bool
	record    record
}

// record is saved in the sandbox's folder for later commands. A sandbox exists while its record does.
type record struct {
	APIPort     int  `json:"apiPort"`
	EtcdPort    int  `json:"etcdPort"`
	PeerPort    int  `json:"peerPort"`
	Controllers bool `json:"controllers"`
	// Ready is unset while a start is under way, or was cut short.
	Ready bool `json:"ready"`
}

const recordFile = "sandbox.json"

var errStopped = errors.New("it is stopped")

func (p *plane) path(name string) string { return filepath.Join(p.dir, name) }

func (p *plane) process(name string) process {
	return process{name: name, dir: p.dir, tied: p.throwaway}
}

func (p *plane) describe() *Sandbox {
	return &Sandbox{Kubeconfig: p.path(kubeconfigFile), Server: loopbackURL(p.record.APIPort), Controllers: p.record.Controllers}
}

// running describes the plane if all of it runs. It sends no request.
func (p *plane) running() (*Sandbox, error) {
	if err := p.load(); err != nil {
		return nil, err
	}
	if !p.record.Ready || !p.process(etcdName).alive() || !p.process(apiServerName).alive() ||
		p.record.Controllers && !p.process(controllersName).alive() {
		return nil, errStopped
	}
	return p.describe(), nil
}

// start brings the plane up from whatever is in its folder, and keeps the data there.
func (p *plane) start(ctx context.Context) error {
	if err := p.stop(); err != nil {
		return err
	}
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return err
	}
	if err := p.ensureCredentials(); err != nil {
		return err
	}
	var err error
	// Another program may take a port between our check and the server's bind.
	for range 3 {
		if err = p.launch(ctx); err == nil {
			return nil
		}
		if stopErr := p.stop(); stopErr != nil || !errors.Is(err, errPortTaken) {
			return errors.Join(err, stopErr)
		}
	}
	return err
}

func (p *plane) launch(ctx context.Context) error {
	p.record.Ready, p.record.Controllers = false, p.programs.Controllers != ""
	if err := choosePorts(&p.record.APIPort, &p.record.EtcdPort, &p.record.PeerPort); err != nil {
		return err
	}
	if err := errors.Join(p.writeKubeconfig(), p.save()); err != nil {
		return err
	}
	if err := p.startEtcd(ctx); err != nil {
		return err
	}
	if err := p.startAPIServer(ctx); err != nil {
		return err
	}
	if p.record.Controllers {
		if err := p.startControllers(ctx); err != nil {
			return err
		}
	}
	p.record.Ready = true
	return p.save()
}

func (p *plane) stop() error {
	return errors.Join(p.process(controllersName).stop(), p.process(apiServerName).stop(), p.process(etcdName).stop())
}

func (p *plane) remove() error {
	if err := p.stop(); err != nil {
		return err
	}
	// One rename, so that an interrupted removal leaves no partial sandbox. No sandbox's name ends like this.
	doomed := p.dir + ".removed-"
	if err := os.RemoveAll(doomed); err != nil {
		return err
	}
	if err := os.Rename(p.dir, doomed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(doomed)
}

func (p *plane) load() error {
	data, err := os.ReadFile(p.path(recordFile))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &p.record); err != nil {
		return fmt.Errorf("%s is damaged: %w", p.path(recordFile), err)
	}
	return nil
}

func (p *plane) save() error {
	data, err := json.Marshal(p.record)
	if err != nil {
		return err
	}
	return p.write(recordFile, data)
}

// write replaces a file in one step. Only its owner can read it.
func (p *plane) write(name string, data []byte) error {
	next := p.path(name + ".next")
	if err := os.WriteFile(next, data, 0o600); err != nil {
		return err
	}
	return os.Rename(next, p.path(name))
}

// choosePorts keeps each port that is still free, so that a copy of the kubeconfig goes on working.
// New ones lie below the ephemeral range, where no outgoing connection takes them while the plane is stopped.
func choosePorts(ports ...*int) error {
	for _, port := range ports {
		for attempt := 0; ; attempt++ {
			if *port == 0 || attempt > 0 {
				*port = 20000 + rand.IntN(12000)
			}
			listener, err := net.Listen("tcp", loopbackAddress(*port))
			if err == nil {
				defer listener.Close()
				break
			}
			if attempt == 100 {
				return fmt.Errorf("finding a free port: %w", err)
			}
		}
	}
	return nil
}

const loopback = "127.0.0.1"

func loopbackAddress(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func loopbackURL(port int) string { return "https://" + loopbackAddress(port) }
