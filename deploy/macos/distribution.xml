<?xml version="1.0" encoding="UTF-8"?>
<installer-gui-script minSpecVersion="2">
  <title>Lockstep Agent</title>
  <product id="dev.lockstep.agent" version="@VERSION@"/>
  <options customize="never" require-scripts="false" hostArchitectures="arm64"/>
  <domains enable_localSystem="true" enable_currentUserHome="false" enable_anywhere="false"/>
  <choices-outline>
    <line choice="agent"/>
  </choices-outline>
  <choice id="agent" title="Lockstep Agent" visible="false">
    <pkg-ref id="dev.lockstep.agent"/>
  </choice>
  <pkg-ref id="dev.lockstep.agent" version="@VERSION@" onConclusion="none">agent.pkg</pkg-ref>
</installer-gui-script>
