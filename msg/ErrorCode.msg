# The values of `error_code`, in every reply and result.

uint8 OK=0                     # the call worked, even if some queries are UNKNOWN
uint8 ERROR_NO_FRAME=1         # no image has arrived
uint8 ERROR_STALE_FRAME=2      # the newest image is too old, or its age cannot be told
uint8 ERROR_BROKEN_FRAME=3     # the newest image cannot be decoded
uint8 ERROR_INVALID_REQUEST=4
uint8 ERROR_INACTIVE=5         # the node is deactivated or shutting down
uint8 ERROR_INTERNAL=6         # the model failed
uint8 ERROR_NOT_SEEN=7         # the object to describe is not in the frame
uint8 ERROR_BUSY=8             # too much is under way; try again
uint8 ERROR_TIMEOUT=9          # the condition did not come to hold
uint8 ERROR_CANCELED=10
uint8 ERROR_TEACHING=11        # teaching is off, or there is nothing to learn or restore, or the disk is full
uint8 ERROR_UNREACHABLE=255    # given by a client, when the node does not reply
