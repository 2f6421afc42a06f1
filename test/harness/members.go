package harness

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
)

// Member is one line of CLUSTER NODES.
type Member struct {
	// IP, Hostname and Port are the announced ones, which need not be a pod's.
	ID, IP, Hostname, Port string
	// Flags are such as myself, master, slave, fail? and handshake.
	Flags []string
	// PrimaryID is empty for a primary.
	PrimaryID string
	Slots     Slots
}

// Is reports whether the member has a flag.
func (m Member) Is(flag string) bool { return slices.Contains(m.Flags, flag) }

// Owns reports whether the member serves a slot.
func (m Member) Owns(slot int) bool { return m.Slots.Has(slot) }

// Owned counts the member's slots.
func (m Member) Owned() int {
	count := 0
	for _, r := range m.Slots {
		count += r.Last - r.First + 1
	}
	return count
}

// SlotText writes the member's slots like 0-5460,9000.
func (m Member) SlotText() string { return m.Slots.String() }

func (m Member) address() string { return net.JoinHostPort(m.IP, m.Port) }

// addresses are those that a redirect may give for it: with TLS, that is its name.
func (m Member) addresses() []string {
	return []string{m.address(), net.JoinHostPort(cmp.Or(m.Hostname, m.IP), m.Port)}
}

// View is one server's idea of its cluster, by node ID.
type View []Member

// Myself returns the server whose view this is.
func (v View) Myself() Member {
	for _, member := range v {
		if member.Is("myself") {
			return member
		}
	}
	return Member{}
}

// Owner returns the member that serves a slot.
func (v View) Owner(slot int) (Member, error) {
	for _, member := range v {
		if member.Owns(slot) {
			return member, nil
		}
	}
	return Member{}, fmt.Errorf("slot %d has no owner", slot)
}

// Ownership says who owns which slots, for comparison with another view.
func (v View) Ownership() string {
	var owners []string
	for _, member := range v {
		if len(member.Slots) > 0 {
			owners = append(owners, fmt.Sprintf("%.8s=%s", member.ID, member.SlotText()))
		}
	}
	return strings.Join(owners, " ")
}

func (v View) replicasOf(primary Member) []Member {
	return slices.DeleteFunc(slices.Clone(v), func(member Member) bool { return member.PrimaryID != primary.ID })
}

// parseView takes the asked server's address, because one that has met nobody does not know it.
func parseView(text, ownIP string) (View, error) {
	var view View
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) < 8 {
			return nil, fmt.Errorf("CLUSTER NODES has a short line: %q", line)
		}
		member := Member{ID: fields[0], Flags: strings.Split(fields[2], ","), PrimaryID: strings.TrimPrefix(fields[3], "-")}
		endpoint, bus, _ := strings.Cut(fields[1], "@")
		_, extras, _ := strings.Cut(bus, ",")
		member.Hostname, _, _ = strings.Cut(extras, ",")
		colon := strings.LastIndex(endpoint, ":")
		if member.IP, member.Port = endpoint[:max(0, colon)], endpoint[colon+1:]; member.IP == "" && member.Is("myself") {
			member.IP = ownIP
		}
		var err error
		if member.Slots, err = parseSlots(fields[8:]); err != nil {
			return nil, fmt.Errorf("CLUSTER NODES line %q: %w", line, err)
		}
		view = append(view, member)
	}
	slices.SortFunc(view, func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
	return view, nil
}
