# Intune's detection script. Output with exit code 0 means installed; otherwise Intune runs the installer again.
$ErrorActionPreference = 'Stop'
try {
  # Unlike ProgramFiles, this is the same in a 32-bit host.
  $agent = Join-Path $env:ProgramW6432 'Lockstep\Agent\lockstep-agent.exe'
  $version = [version]((& $agent --version) -replace '[-+].*')
  $task = Get-ScheduledTask -TaskPath '\' -TaskName 'Lockstep Agent'
} catch {
  exit 1
}
if ($version -lt [version]'@VERSION@' -or "$($task.State)" -eq 'Disabled') { exit 1 }
Write-Output "Lockstep Agent $version"
exit 0
