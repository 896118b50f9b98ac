terraform {
  required_providers {
    liveboot = { source = "liveboot/liveboot" }
  }
}

# Uses the SSH agent, the BMC login in LIVEBOOT_BMC_USERNAME and
# LIVEBOOT_BMC_PASSWORD, and the embedded boot server.
provider "liveboot" {}
