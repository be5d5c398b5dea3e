// The client's keys outside `sandbox`, as of 2.1.358. They pass through; the names serve to spot misspellings.

function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

const SWITCHES = words(`
  agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp allowManagedHooksOnly
  allowManagedMcpServersOnly allowManagedPermissionRulesOnly allowNestedModelAccessUnderForceLogin
  alwaysThinkingEnabled autoCompactEnabled autoContinueAtUsageLimit autoDreamEnabled autoMemoryEnabled
  autoScrollEnabled autoUploadSessions bashEditDiffEnabled channelsEnabled disableAgentView disableAllHooks
  disableArtifact disableBundledSkills disableClaudeAiConnectors disableCommandPluginSources
  disableRemoteControl disableReplyCheck disableSideloadFlags disableSkillShellExecution
  disableWindowsBashCommandSplit disableWorkflows emojiCompletionEnabled enableAllProjectMcpServers
  enableArtifact enableWorkflows enforceAvailableModels fastMode fastModePerSessionOptIn
  fileCheckpointingEnabled forceRemoteSettingsRefresh idleCompaction includeCoAuthoredBy
  includeGitInstructions inputNeededNotifEnabled isolatePeerMachines precomputeCompactionEnabled
  prefersReducedMotion promptSuggestionEnabled remoteControlAtStartup respectGitignore respondToBashCommands
  showClearContextOnPlanAccept showMessageTimestamps showThinkingSummaries showTurnDuration
  skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight spinnerTipsEnabled
  switchModelsOnFlag syncClaudeAiPlugins syncClaudeAiSkills syntaxHighlightingDisabled
  terminalProgressBarEnabled terminalTitleFromRename todoFeatureEnabled ultracode useAutoModeDuringPlan
  verbose voiceEnabled wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled
  wslInheritsWindowsSettings
`);

const NUMBERS = words(`
  autoCompactWindow bashOutputMaxChars cleanupPeriodDays desktopSessionCleanupPeriodDays feedbackSurveyRate
  maxProseWidth skillListingBudgetFraction skillListingMaxDescChars taskOutputMaxChars
`);

const OTHERS = words(`
  additionalMarketplaces advisorModel agent allowedChannelPlugins allowedHttpHookUrls allowedMarketplaces
  allowedMcpServers allowedProviders apiKeyHelper appendPlugins askUserQuestionTimeout attribution
  attributionProject attributionProjectPolicy autoConnectIde autoInstallIdeExtension autoMemoryDirectory
  autoMode autoUpdatesChannel availableModels availableModelsMatch awaySummaryEnabled awsAuthRefresh
  awsCredentialExport axScreenReader blockedMarketplaces browserExternalPageTools claudeMd claudeMdExcludes
  companyAnnouncements crossSessionInbound customHeadersHelper daemonColdStart defaultShell defaultView
  deniedMcpServers deniedModels desktopMcpServersListScope dialogExpiry diffTool disableAutoMode
  disableBrowserExternalNavigation disableDeepLinkRegistration disableMobileSimulatorTools
  disabledMcpjsonServers downloadsMirrorUrl editorMode effortLevel enabledMcpjsonServers enabledPlugins env
  externalEditorContext extraKnownMarketplaces fallbackModel feedbackDrafts fileSuggestion
  footerLinksRegexes forceLoginGatewayUrl forceLoginMethod forceLoginOrgUUID gatewayInternalNetworks
  gcpAuthRefresh hooks httpHookAllowedEnvVars inferenceIdpOidc keybindingFlavor language lockedEffortLevel
  managedMcpServers managedSourcesBehavior maxEffortLevel minimumVersion model modelOverrides modelPicker
  modelPricing modelSettings otelHeadersHelper outputStyle parentSettingsBehavior permissionExplainerEnabled
  permissions plansDirectory pluginConfigs pluginRedirects pluginSuggestionMarketplaces pluginTrustMessage
  policyHelper prUrlTemplate preferredNotifChannel prependPlugins processWrapper promptCacheTtl
  proxyAuthHelper remote requireCoworkFullVmSandbox requiredMaximumVersion requiredMinimumVersion sandbox
  skillOverrides skippedMarketplaces skippedPlugins spellcheck spinnerTipsOverride spinnerVerbs sshConfigs
  sshHostAllowlist sshHostCommands statusLine strictKnownMarketplaces strictPluginOnlyCustomization
  subagentPromptCacheTtl subagentStatusLine teammateDefaultModel teammateMode theme timeFormat timeZone tui
  viewMode vimInsertModeRemaps voice workflowSizeGuideline worktree
`);

export const TOP_LEVEL_KEYS = [...SWITCHES, ...NUMBERS, ...OTHERS];

/** The type of a top-level key that takes a switch or a number. */
export function scalarTypeOf(key: string): 'boolean' | 'number' | undefined {
  if (SWITCHES.includes(key)) return 'boolean';
  return NUMBERS.includes(key) ? 'number' : undefined;
}

export const PERMISSION_KEYS = words(`
  additionalDirectories allow ask blockReadsOutsideWorkingDirectories blockWritesOutsideWorkingDirectories
  defaultMode deny denyInsteadOfPrompting disableAutoMode disableBypassPermissionsMode webFetchAllowRulesSkipAsk
`);
