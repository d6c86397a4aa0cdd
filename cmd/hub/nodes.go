package main

import (
	"fmt"
	"net"

	"sitehub/internal/cli"
	"sitehub/internal/hub/mesh"
	"sitehub/internal/hub/stores"
)

type nodeFlags struct {
	NodeListen    string `placeholder:"ADDR" help:"Listen here for the hub's other nodes, which share its store and keys."`
	NodeAdvertise string `placeholder:"ADDR" help:"The address at which the other nodes reach this one, if that is not --node-listen."`
}

// network returns nil for a node on its own.
func (f nodeFlags) network(store stores.Location) (*mesh.Network, error) {
	switch {
	case f.NodeListen == "" && f.NodeAdvertise == "":
		return nil, nil
	case f.NodeListen == "":
		return nil, cli.UsageError("--node-advertise needs --node-listen")
	case !store.Shared():
		return nil, cli.UsageError("several nodes need a store that they can share: add --store postgres://… or esdb://…")
	}
	address, err := net.ResolveTCPAddr("tcp", f.NodeListen)
	if err != nil {
		return nil, cli.UsageError(fmt.Sprintf("--node-listen takes HOST:PORT: %v", err))
	}
	if f.NodeAdvertise == "" && (address.IP == nil || address.IP.IsUnspecified()) {
		return nil, cli.UsageError("--node-listen names no one address, so --node-advertise must say where the other nodes reach this one")
	}
	if _, _, err := net.SplitHostPort(f.NodeAdvertise); err != nil && f.NodeAdvertise != "" {
		return nil, cli.UsageError(fmt.Sprintf("--node-advertise takes HOST:PORT: %v", err))
	}
	network, err := mesh.Listen(address, f.NodeAdvertise)
	if err != nil {
		return nil, fmt.Errorf("--node-listen: %w", err)
	}
	return network, nil
}
