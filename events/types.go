package events

import "reflect"

// codecs lists every stored type and version. The names are spelled out
// because they are the format: renaming a Go type must not change them.
func codecs() (map[reflect.Type]codec, map[storedType]codec) {
	byGoType, byStoredType := map[reflect.Type]codec{}, map[storedType]codec{}
	add := func(goType reflect.Type, c codec) {
		byGoType[goType], byStoredType[storedType{c.name, c.version}] = c, c
	}

	add(current[HubCreated]("HubCreated", 1))
	add(current[KeysCertified]("KeysCertified", 1))
	add(current[HubRestored]("HubRestored", 1))
	add(current[SettingsChanged]("SettingsChanged", 1))
	add(current[SiteRegistered]("SiteRegistered", 1))
	add(current[SiteRenamed]("SiteRenamed", 1))
	add(current[SiteEnabled]("SiteEnabled", 1))
	add(current[SiteDisabled]("SiteDisabled", 1))
	add(current[SiteTagged]("SiteTagged", 1))
	add(current[SiteUntagged]("SiteUntagged", 1))
	add(current[SiteAttributesChanged]("SiteAttributesChanged", 1))
	add(current[SiteJoined]("SiteJoined", 1))
	add(current[KeyRotationAsked]("KeyRotationAsked", 1))
	add(current[SiteKeyRotated]("SiteKeyRotated", 1))
	add(current[SiteRemoved]("SiteRemoved", 1))
	add(current[TagCreated]("TagCreated", 1))
	add(current[TagRemoved]("TagRemoved", 1))
	add(current[RoleCreated]("RoleCreated", 1))
	add(current[RoleRemoved]("RoleRemoved", 1))
	add(current[RulesSet]("RulesSet", 1))
	add(current[ToolListChosen]("ToolListChosen", 1))
	add(current[GrantGiven]("GrantGiven", 1))
	add(current[GrantRevoked]("GrantRevoked", 1))
	add(current[PersonAdded]("PersonAdded", 1))
	add(current[PersonChanged]("PersonChanged", 1))
	add(current[PersonRemoved]("PersonRemoved", 1))
	add(current[PersonEndSet]("PersonEndSet", 1))
	add(current[PersonEnded]("PersonEnded", 1))
	add(current[GrantEndSet]("GrantEndSet", 1))
	add(current[GrantEnded]("GrantEnded", 1))
	add(current[TokenLimitSet]("TokenLimitSet", 1))
	add(current[LicenseInstalled]("LicenseInstalled", 1))
	add(current[CheckInFailed]("CheckInFailed", 1))
	add(current[ConnectionsBlocked]("ConnectionsBlocked", 1))
	add(current[CheckInRecovered]("CheckInRecovered", 1))
	add(current[ChangeBegun]("ChangeBegun", 1))
	add(current[ChangeCommitted]("ChangeCommitted", 1))
	add(current[ChangeAbandoned]("ChangeAbandoned", 1))

	addCredentials(add)
	addWebhooks(add)

	add(current[TunnelOpened]("TunnelOpened", 1))
	add(current[TunnelClosed]("TunnelClosed", 1))
	add(current[CloneDetected]("CloneDetected", 1))
	add(current[SettingsReported]("SettingsReported", 1))
	add(current[HealthReported]("HealthReported", 1))
	add(current[ReportHeld]("ReportHeld", 1))
	add(current[SitePaused]("SitePaused", 1))
	add(current[DoubtRaised]("DoubtRaised", 1))
	add(current[DoubtEnded]("DoubtEnded", 1))
	add(current[ReceiptUnmatched]("ReceiptUnmatched", 1))
	add(current[ToolDefined]("ToolDefined", 1))
	add(current[ToolsetDefined]("ToolsetDefined", 1))
	add(current[ToolsChanged]("ToolsChanged", 1))
	add(current[ToolApproved]("ToolApproved", 1))
	add(current[ToolApprovalRevoked]("ToolApprovalRevoked", 1))
	add(current[RunStarted]("RunStarted", 1))
	add(current[RunStopped]("RunStopped", 1))
	add(current[OperatorActed]("OperatorActed", 1))
	add(current[RunLost]("RunLost", 1))
	add(current[RollCalled]("RollCalled", 1))
	add(current[RunAnswered]("RunAnswered", 1))
	add(current[LossDetected]("LossDetected", 1))

	add(current[CallStarted]("CallStarted", 1))
	add(current[CallConfirmed]("CallConfirmed", 1))
	add(current[CallFinished]("CallFinished", 1))
	add(current[CallSettled]("CallSettled", 1))
	add(current[AnswerUndelivered]("AnswerUndelivered", 1))
	add(current[RefusalsCounted]("RefusalsCounted", 1))

	add(current[JobStarted]("JobStarted", 1))
	add(current[JobResumed]("JobResumed", 1))
	add(current[JobEnded]("JobEnded", 1))
	addRollouts(add)

	add(current[ApprovalAsked]("ApprovalAsked", 1))
	add(current[ApprovalDecided]("ApprovalDecided", 1))
	add(current[ApprovalUsed]("ApprovalUsed", 1))
	add(current[ApprovalReturned]("ApprovalReturned", 1))

	add(current[Pruned]("Pruned", 1))
	add(current[ArgumentsErased]("ArgumentsErased", 1))
	add(current[Sealed]("Sealed", 1))
	return byGoType, byStoredType
}
