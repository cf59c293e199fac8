from .models import OwnFunction as OwnFunction
from .models import OwnProblem as OwnProblem
