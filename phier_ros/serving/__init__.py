"""The node's services, actions and watched facts."""
