//go:build linux

package main

import (
	"bytes"
	"embed"
	"text/template"
)

//go:embed config
var configFiles embed.FS

// noNode stands in for the node in the files of the control plane.
const noNode node = 0

// settings is what the templates in config may name.
type settings struct {
	Node node

	APIServerAddress, ControlPlaneIP, Kubeconfig, PKIDir, Checkout, PauseImage string
}

func writeConfig(path, name string, n node) error {
	values := settings{
		Node: n, APIServerAddress: apiServerAddress, ControlPlaneIP: controlPlaneIP,
		Kubeconfig: kubeconfig, PKIDir: pkiDir, Checkout: checkoutMount, PauseImage: pauseImage,
	}
	parsed, err := template.ParseFS(configFiles, "config/"+name+".tmpl")
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if err := parsed.Execute(&content, values); err != nil {
		return err
	}
	return writeFile(path, content.Bytes())
}
