package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/schema"
)

// addressOf is a LoadBalancer Service's host name or IP address, as it stands in a URL, or "".
func addressOf(service *kube.Object) string {
	for _, ingress := range object.Items(service.Object, "status", "loadBalancer", "ingress") {
		address := cmp.Or(object.Field[string](ingress, "hostname"), object.Field[string](ingress, "ip"))
		if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() {
			return "[" + address + "]"
		}
		if address != "" {
			return address
		}
	}
	return ""
}

func (s *step) servicePlace(part schema.Part) place {
	key := object.KeyOf(s.Objects[part.Object].Body)
	key.Namespace = cmp.Or(key.Namespace, s.Namespace)
	return place{s.site.label, key}
}

// missingAddresses lists the addresses that the step's outputs still lack. A sandbox hands out none.
func (s *step) missingAddresses() []schema.Part {
	return filter(s.offered(schema.PartAddress), func(part schema.Part) bool {
		return !s.site.Access.Sandbox && s.late.get(part.Kind, part.Object) == ""
	})
}

// readAddress looks once, and reports whether the Service has its address.
func (s *step) readAddress(ctx context.Context, part schema.Part) (bool, error) {
	at := s.servicePlace(part)
	service, err := s.site.Client.Get(ctx, kube.Services.In(at.Namespace).Named(at.Name), kube.Whole)
	if service == nil {
		return false, err
	}
	s.late.set(part.Kind, part.Object, addressOf(service))
	return addressOf(service) != "", nil
}

// recallAddresses takes an unchanged resource's addresses from its record, and picks up those that came after it was applied.
func (r *run) recallAddresses(ctx context.Context, s *step) error {
	for _, part := range s.offered(schema.PartAddress) {
		if claim := s.claimOn(part.Object); claim != nil {
			s.late.set(part.Kind, part.Object, claim.Address)
		}
	}
	if r.purpose == drifting {
		return nil
	}
	for _, part := range s.missingAddresses() {
		found, err := s.readAddress(ctx, part)
		if err != nil {
			return err
		}
		if s.late.unrecorded = s.late.unrecorded || found; found {
			s.note("records the address that %s now has", s.servicePlace(part).Key)
		} else {
			s.warn("%s has no address yet", s.servicePlace(part).Key)
		}
	}
	return nil
}

// watchAddresses waits for the step's addresses in the background, so that it holds back only what uses them.
func (r *run) watchAddresses(ctx context.Context, s *step) {
	s.late.watch.Do(func() {
		s.late.addressed = make(chan struct{})
		missing := s.missingAddresses()
		r.background.Go(func() {
			defer close(s.late.addressed)
			for _, part := range missing {
				service := s.servicePlace(part).Key
				r.progress(s.ID, "waiting for the address of %s", service)
				err := kube.Poll(ctx, r.AddressTimeout, func() (bool, error) { return s.readAddress(ctx, part) })
				if errors.Is(err, kube.ErrTimeout) {
					r.warn(s.ID, "%s has no address after %s; the next apply picks it up", service, r.AddressTimeout)
				} else if err != nil {
					r.warn(s.ID, "the address of %s: %v", service, err)
				} else {
					r.ledger.publish(s, r.outputs(s))
				}
			}
		})
	})
}

// awaitInputs waits for the step's own image, and for the addresses that it uses.
func (r *run) awaitInputs(ctx context.Context, s *step) error {
	if r.purpose == drifting || !s.proceeds() {
		return nil
	}
	if err := s.build.wait(); err != nil {
		return err
	}
	for part := range s.parts {
		if part.Kind != schema.PartAddress || r.value(part, nil) != "" {
			continue
		}
		source := r.byID[part.Resource]
		r.watchAddresses(ctx, source)
		if <-source.late.addressed; r.value(part, nil) == "" {
			return fmt.Errorf("it needs the address of %s, which has none yet (--address-timeout)", source.servicePlace(part).Key)
		}
	}
	return nil
}
