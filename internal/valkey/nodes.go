package valkey

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// The columns of CLUSTER NODES.
const (
	columnID = iota
	columnAddress
	columnFlags
	columnPrimary
	columnPingSent
	columnPongReceived
	columnEpoch
	columnLink
	columnSlots
)

// parseNodes reads CLUSTER NODES. now is the server's clock.
func parseNodes(text string, now time.Time) (*topology.View, error) {
	view := &topology.View{Peers: map[topology.ID]topology.Peer{}}
	for line := range strings.Lines(text) {
		columns := strings.Fields(line)
		if len(columns) == 0 {
			continue
		}
		if len(columns) < columnSlots {
			return nil, fmt.Errorf("CLUSTER NODES: the line %q is too short", line)
		}
		flags := strings.Split(columns[columnFlags], ",")
		if slices.Contains(flags, "handshake") {
			view.Handshakes = append(view.Handshakes, nodeIP(columns[columnAddress]))
			continue
		}
		peer, err := parsePeer(columns, flags, now)
		if err != nil {
			return nil, fmt.Errorf("CLUSTER NODES: %w", err)
		}
		view.Peers[topology.ID(columns[columnID])] = peer
	}
	return view, nil
}

func parsePeer(columns, flags []string, now time.Time) (topology.Peer, error) {
	peer := topology.Peer{IP: nodeIP(columns[columnAddress]), Disconnected: columns[columnLink] != "connected"}
	if primary := columns[columnPrimary]; primary != "-" {
		peer.Follows = topology.ID(primary)
	}
	var err error
	if peer.Epoch, err = strconv.ParseUint(columns[columnEpoch], 10, 64); err != nil {
		return peer, fmt.Errorf("%q is not an epoch", columns[columnEpoch])
	}
	peer.Suspected = slices.ContainsFunc(flags, func(flag string) bool { return flag == "fail" || flag == "fail?" || flag == "noaddr" })
	if sent := number(columns[columnPingSent]); peer.Suspected && sent > 0 {
		peer.Unanswered = max(0, now.Sub(time.UnixMilli(sent))).Truncate(time.Second)
	}

	var ranges []topology.Range
	for _, column := range columns[columnSlots:] {
		// Brackets mark a slot that someone is moving key by key.
		if strings.HasPrefix(column, "[") {
			continue
		}
		parsed, err := topology.ParseRange(column)
		if err != nil {
			return peer, err
		}
		ranges = append(ranges, parsed)
	}
	peer.Slots = topology.NewSlots(ranges...)
	return peer, nil
}

// nodeIP reads "ip:port@busport,hostname". An IPv6 address has no brackets there.
func nodeIP(address string) netip.Addr {
	hostPort, _, _ := strings.Cut(address, "@")
	return parseIP(hostPort[:max(0, strings.LastIndexByte(hostPort, ':'))])
}
