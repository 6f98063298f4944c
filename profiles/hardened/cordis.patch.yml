# This profile's own patches. dsh applies them after its bundles.
# The restrictions are in bundles/dshconf-hardened, where a recovery or an isolated launch keeps them.
[]
