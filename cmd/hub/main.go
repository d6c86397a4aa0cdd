// Hub runs a Sitehub node, and administers one.
package main

import (
	"os"

	"sitehub/internal/cli"
)

type commands struct {
	target
	Version cli.VersionFlag `help:"Print the version." env:"-"`

	Demo  demoCommand  `cmd:"" group:"Run" help:"Run a hub with 12 sample sites, and make a first call." example:"hub demo"`
	Serve serveCommand `cmd:"" group:"Run" help:"Run a hub node." example:"hub serve --data /var/lib/sitehub"`

	Apply    applyCommand     `cmd:"" group:"Fleet" help:"Make the hub match a fleet file." example:"hub apply fleet.yaml --dry-run"`
	Export   exportCommand    `cmd:"" group:"Fleet" help:"Print the hub's fleet file." example:"hub export > fleet.yaml"`
	Site     siteCommands     `cmd:"" group:"Fleet" help:"Add, list and change sites."`
	Tag      tagCommands      `cmd:"" group:"Fleet" help:"Add, list and remove tags."`
	Role     roleCommands     `cmd:"" group:"Fleet" help:"Add, list and remove Hub roles."`
	Person   personCommands   `cmd:"" group:"Fleet" help:"Add, list and change people."`
	Settings settingsCommands `cmd:"" group:"Fleet" help:"Show and change the hub's settings."`

	Grant       grantCommand       `cmd:"" group:"Access" help:"Give a role the MCP grant for a tag." example:"hub grant Operators 'All sites'"`
	Revoke      revokeCommand      `cmd:"" group:"Access" help:"Take the MCP grant for a tag from a role." example:"hub revoke Operators East"`
	Token       tokenCommands      `cmd:"" group:"Access" help:"Create, list and revoke tokens."`
	Invite      inviteCommand      `cmd:"" group:"Access" help:"Print an invitation for site join." example:"hub invite east-lab\nhub invite --tag Shops --uses 200"`
	Invitations invitationCommands `cmd:"" group:"Access" help:"List and revoke invitations."`
	Explain     explainCommand     `cmd:"" group:"Access" help:"Say why a person can or cannot call a site." example:"hub explain ana east-lab"`
	Approvals   approvalCommands   `cmd:"" group:"Access" help:"List, approve and deny the calls that wait for a second person."`
	signInCommands

	Call    callCommand     `cmd:"" group:"Use" help:"Call a tool as an assistant would." example:"HUB_TOKEN=sht_… hub call get_zone_status '{\"tag\": \"All sites\"}'"`
	Rollout rolloutCommands `cmd:"" group:"Use" help:"Change many sites in stages, on one confirmation."`

	actorCommands
	toolCommands
	Checkpoint checkpointCommand `cmd:"" group:"Operate" help:"Seal the log and print the checkpoint, for an auditor." example:"hub checkpoint > today.checkpoint"`
	Backup     backupCommand     `cmd:"" group:"Operate" help:"Write the log and the keys to one file, while serving or not." example:"hub backup --data /var/lib/sitehub hub-backup.zip"`
	Prune      pruneCommand      `cmd:"" group:"Operate" help:"Move old, finished events out of the log, while the hub serves." example:"hub prune --before 90d --archive /var/lib/sitehub/archive"`
	Restore    restoreCommand    `cmd:"" group:"Operate" help:"Make a new data folder from a backup." example:"hub restore --data /var/lib/sitehub hub-backup.zip --revoke-tokens"`
	DeclareGap declareGapCommand `cmd:"" group:"Operate" help:"Go on from a log that has lost its end, and log that it has. Stop the hub first." example:"hub declare-gap --data /var/lib/sitehub --revoke-tokens"`
	Erase      eraseCommand      `cmd:"" group:"Operate" help:"Remove the logged arguments of a call, or of all a person's calls, for good." example:"hub erase --person ana --reason 'request 114' --dry-run"`
	Keys       keyCommands       `cmd:"" group:"Operate" help:"Replace the working keys."`
	Webhook    webhookCommands   `cmd:"" group:"Operate" help:"Have the hub post to a URL when something happens."`
	License    licenseCommands   `cmd:"" group:"Operate" help:"Issue, install and show licenses."`
}

func main() {
	os.Args = withReceiverFlag(os.Args)
	cli.Main(cli.Program{
		Name: "hub", EnvPrefix: "HUB", Description: "One MCP endpoint for the MCP servers of many sites.",
		Example: "hub serve --data hub-data &\nhub --data hub-data site add east-lab\nhub --data hub-data invite east-lab",
	}, &commands{})
}
