package object

// Order returns ids so that each comes after those that it has edges to, and
// otherwise in the order given. An edge that closes a cycle is ignored.
func Order(ids []string, edges map[string][]string) []string {
	unplaced := make(map[string]bool, len(ids))
	for _, id := range ids {
		unplaced[id] = true
	}
	ordered := make([]string, 0, len(ids))
	var place func(id string)
	place = func(id string) {
		if !unplaced[id] {
			return
		}
		unplaced[id] = false
		for _, first := range edges[id] {
			place(first)
		}
		ordered = append(ordered, id)
	}
	for _, id := range ids {
		place(id)
	}
	return ordered
}
