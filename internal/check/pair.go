package check

import "slices"

// origin is where a file lies, in terms that two revisions share.
type origin struct {
	// argument counts the paths that the user gave.
	argument int
	// path is relative to that argument or, if the argument is the file, its base name.
	path string
}

// pair finds what each manifest was in the previous revision, and which of that revision's have no successor.
// Several folders, one for each environment, may define one object: its copies are paired by path, then in order.
func pair(previous, current *revision) (predecessors map[*manifest]*manifest, unpaired []*manifest) {
	// No API server could have stored what does not decode, and a generated name is new every time.
	unpaired = slices.DeleteFunc(slices.Clone(previous.manifests), func(m *manifest) bool { return m.typed == nil || m.name == "" })
	predecessors = map[*manifest]*manifest{}
	type key struct {
		identity
		origin
	}
	for _, keyOf := range []func(*manifest) key{
		func(m *manifest) key { return key{m.identity, m.origin} },
		func(m *manifest) key { return key{m.identity, origin{path: m.origin.path}} },
		func(m *manifest) key { return key{identity: m.identity} },
	} {
		waiting, taken := map[key][]*manifest{}, map[*manifest]bool{}
		for _, old := range unpaired {
			waiting[keyOf(old)] = append(waiting[keyOf(old)], old)
		}
		for _, m := range current.manifests {
			if copies := waiting[keyOf(m)]; len(copies) > 0 && predecessors[m] == nil {
				predecessors[m], taken[copies[0]], waiting[keyOf(m)] = copies[0], true, copies[1:]
			}
		}
		unpaired = slices.DeleteFunc(unpaired, func(old *manifest) bool { return taken[old] })
	}
	return predecessors, unpaired
}
