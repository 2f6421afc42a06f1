package valkey

import "net/netip"

// Endpoint is one server's address. The pod's UID tells it from a later server at the same address.
type Endpoint struct {
	PodUID  string
	Address netip.AddrPort
}

// Pool keeps the connections to one cluster between passes. The zero value is ready for use, by one
// goroutine at a time.
type Pool struct {
	clients map[Endpoint]*Client
}

// Keep returns a client for each endpoint, and closes all others.
func (p *Pool) Keep(endpoints []Endpoint, access Access) map[Endpoint]*Client {
	kept := make(map[Endpoint]*Client, len(endpoints))
	for _, endpoint := range endpoints {
		if client := p.clients[endpoint]; client != nil && client.access == access {
			kept[endpoint] = client
			delete(p.clients, endpoint)
		} else {
			kept[endpoint] = NewClient(endpoint.Address, access)
		}
	}
	p.Close()
	p.clients = kept
	return kept
}

// Close closes every connection.
func (p *Pool) Close() {
	for _, client := range p.clients {
		client.Close()
	}
	p.clients = nil
}
