"""Memory banks: the Markdown files that a rule has Cline, Roo Code or Kilo Code keep in a repository."""

from memtui.integration import Integration, part

INTEGRATION = Integration("memory-bank", "Memory bank", rank=120, store=part(__name__, "store:MemoryBankStore"))
