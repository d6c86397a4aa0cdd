package events

import "time"

// The events of a site's stream.
type (
	// TunnelOpened says that a connector proved itself to a run of a node.
	TunnelOpened struct {
		fact
		Site   Ref    `json:"site"`
		Tunnel Tunnel `json:"tunnel"`
	}
	// TunnelClosed ends one tunnel, and no newer one.
	TunnelClosed struct {
		fact
		Site     Ref        `json:"site"`
		Nonce    string     `json:"nonce"`
		Run      string     `json:"run"`
		Cause    CloseCause `json:"cause,omitzero"`
		Reason   string     `json:"reason"`
		Received int64      `json:"receivedBytes"`
		Sent     int64      `json:"sentBytes"`
	}
	// CloneDetected says that these tunnels, all with the site's key, were live at once.
	CloneDetected struct {
		fact
		Site   Ref      `json:"site"`
		Nonces []string `json:"nonces"`
	}
	// SettingsReported is what a site said of itself on one tunnel.
	SettingsReported struct {
		fact
		Site   Ref    `json:"site"`
		Nonce  string `json:"nonce"`
		Report Report `json:"report"`
	}
	// HealthReported replaces the servers of a tunnel's report, when nothing else in it has changed.
	HealthReported struct {
		fact
		Site    Ref      `json:"site"`
		Nonce   string   `json:"nonce"`
		Servers []Server `json:"servers"`
	}
	// ReportHeld names the parts of a tunnel's report that change too often for the hub to log
	// each change at once. Without parts, it says that the hub has caught up.
	ReportHeld struct {
		fact
		Site  Ref          `json:"site"`
		Nonce string       `json:"nonce"`
		Parts []ReportPart `json:"parts,omitempty"`
	}
	// ToolsChanged says how the tools of the report after it differ from the site's last.
	ToolsChanged struct {
		fact
		Site    Ref          `json:"site"`
		Changes []ToolChange `json:"changes"`
		More    int          `json:"more,omitzero"` // changes past those listed
	}
	// SitePaused has the hub refuse calls to a site until a time.
	SitePaused struct {
		fact
		Site    Ref       `json:"site"`
		Until   time.Time `json:"until"`
		Resumed bool      `json:"resumed,omitzero"` // it ends a pause, so Until is its own time
	}
	// DoubtRaised notes a call that may still have run, for the hub to ask the site about.
	DoubtRaised struct {
		fact
		Site  Ref   `json:"site"`
		Doubt Doubt `json:"doubt"`
	}
	// DoubtEnded says that the call's own stream now has the last word on it.
	DoubtEnded struct {
		fact
		Site Ref    `json:"site"`
		Call string `json:"call"`
	}
	// ReceiptUnmatched keeps a receipt for a call that the log does not have, as after a restore.
	ReceiptUnmatched struct {
		fact
		Site    Ref    `json:"site"`
		Call    string `json:"call"`
		Receipt string `json:"receipt"`
	}
)

// Tunnel describes one connection from a site. Its nonce is its name.
type Tunnel struct {
	Nonce        string   `json:"nonce"`
	Run          string   `json:"run"` // of the node that holds it
	KeyDigest    string   `json:"keyDigest"`
	Address      string   `json:"address"`
	Connector    string   `json:"connector"` // its version
	Host         string   `json:"host"`
	ConnectorRun string   `json:"connectorRun"`
	Journal      string   `json:"journal"`
	Capabilities []string `json:"capabilities"`
}

// Report is a site's settings.
type Report struct {
	UseHub                    bool           `json:"useHub"`
	VersionTakesCalls         bool           `json:"versionTakesCalls"`
	AcceptMCPCalls            bool           `json:"acceptMcpCalls"`
	RequireClientConfirmation bool           `json:"requireClientConfirmation"`
	AcceptRollouts            bool           `json:"acceptRollouts,omitzero"`
	RoleMap                   []RoleMapEntry `json:"roleMap"`
	Toolset                   string         `json:"toolset"` // its hash in the catalog
	Servers                   []Server       `json:"servers,omitempty"`
	Withheld                  []Withheld     `json:"withheld,omitempty"`
	Policy                    Policy         `json:"policy,omitzero"`
	Condition                 Condition      `json:"condition,omitzero"`
	// TellsPrefixes is false for a connector that does not say which of its tools have a prefix.
	TellsPrefixes bool `json:"tellsPrefixes,omitzero"`
}

// Condition is what a site says of its machine.
type Condition struct {
	Platform      string `json:"platform,omitzero"`      // such as linux/amd64
	SettingsHash  string `json:"settingsHash,omitzero"`  // the hex SHA-256 of the settings file that is in use
	SettingsError string `json:"settingsError,omitzero"` // what is wrong with the file as it is now
	DiskError     string `json:"diskError,omitzero"`     // why the site's folder takes no writes
}

// ReportPart is a part of a Report that has a budget of its own.
type ReportPart string

// The parts of a Report.
const (
	PartTools    ReportPart = "tools"    // its toolset, and the tools that are withheld
	PartSettings ReportPart = "settings" // its switches, Role Map, policy and condition
	PartHealth   ReportPart = "health"   // its servers
)

// RoleMapEntry maps the Hub roles that match a pattern to a role at the site.
type RoleMapEntry struct {
	HubRole  string `json:"hubRole"`
	SiteRole string `json:"siteRole"`
}

// Server is the health of one of a site's MCP servers.
type Server struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	Problem string `json:"problem,omitzero"`
}

// Withheld is a tool that a site has and the hub does not list.
type Withheld struct {
	Tool   string `json:"tool"`
	Reason string `json:"reason"`
}

// Doubt is what the hub needs to ask a site about a call.
type Doubt struct {
	Call    string `json:"call"`
	Nonce   string `json:"nonce"`
	Journal string `json:"journal"`
	SentAt  int64  `json:"sentAt"` // Unix milliseconds
}
