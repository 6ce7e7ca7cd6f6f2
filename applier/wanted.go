package applier

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// wanted is the objects that the stack wants, by whom. It grows as pending steps are resolved.
type wanted struct {
	mu      sync.RWMutex
	ids     map[place][]string
	places  map[string][]place
	uids    map[types.UID]string
	items   map[place]*item
	defined map[servedKind]*item
	// uncertain is set if some step's objects were unknown when the run began.
	uncertain bool
}

// add sets what the step wants, in place of what it wanted so far.
func (w *wanted) add(s *step) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ids == nil {
		w.ids, w.places, w.uids = map[place][]string{}, map[string][]place{}, map[types.UID]string{}
		w.items, w.defined = map[place]*item{}, map[servedKind]*item{}
	}
	for _, at := range w.places[s.ID] {
		w.ids[at] = filter(w.ids[at], func(id string) bool { return id != s.ID })
	}
	w.places[s.ID], w.uncertain = s.wants(), w.uncertain || s.pending || (s.render != nil && s.render.mayChange)
	for _, at := range w.places[s.ID] {
		w.ids[at] = append(w.ids[at], s.ID)
	}
	for _, i := range s.items {
		i.doomed = terminating(i.live)
		i.absent = i.live == nil || i.doomed
		i.differs = i.absent || i.claim == nil || i.claim.Digest != i.digest
		w.items[i.place] = i
		if i.live != nil {
			w.uids[i.live.GetUID()] = s.ID
		}
		if i.defines != nil {
			w.defined[servedKind{i.cluster, i.defines.GroupKind()}] = i
		}
	}
}

func (w *wanted) by(at place) []string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.ids[at]
}

// byUID recognises a wanted object even where two routes to one cluster could not be told to be one.
func (w *wanted) byUID(uid string) string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.uids[types.UID(uid)]
}

// item is the object at a place, if this run writes it.
func (w *wanted) item(at place) *item {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.items[at]
}

// definition is the CRD of an object's kind, if this run writes it.
func (w *wanted) definition(at place) *item {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.defined[servedKind{at.cluster, at.GroupKind()}]
}

func (w *wanted) isUncertain() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.uncertain
}

// matching lists, in order, the wanted objects that pass a test.
func (w *wanted) matching(test func(place) bool) []place {
	w.mu.RLock()
	defer w.mu.RUnlock()
	var places []place
	for at, ids := range w.ids {
		if len(ids) > 0 && test(at) {
			places = append(places, at)
		}
	}
	slices.SortFunc(places, func(a, b place) int { return a.Compare(b.Key) })
	return places
}
