cmake_minimum_required(VERSION 3.16)
project(phier_ros)

find_package(action_msgs REQUIRED)
find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Adapt.action
  action/WaitForCondition.action
  msg/Answer.msg
  msg/Comparison.msg
  msg/Description.msg
  msg/ErrorCode.msg
  msg/Instance.msg
  msg/Objects.msg
  msg/Predicate.msg
  msg/PredicateState.msg
  msg/PredicateStates.msg
  srv/CorrectAnswer.srv
  srv/DescribeObject.srv
  srv/FindObjects.srv
  srv/ListPredicates.srv
  srv/QueryCamera.srv
  srv/QueryPredicates.srv
  srv/RecallPredicates.srv
  srv/ReportAction.srv
  srv/RestoreModel.srv
  srv/SaveExample.srv
  srv/WatchPredicates.srv
  DEPENDENCIES action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs
)

# The generated library exports NumPy's header folder, which CMake refuses when that lies in a virtual environment
# inside this checkout. No package compiles against the folder, so it is kept out of the installed target.
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
endif()

ament_python_install_package(phier)
install(DIRECTORY config models DESTINATION "${PYTHON_INSTALL_DIR}/phier/shipped")

# The generated interfaces already are a Python package of this name, so the node's modules are added to it.
file(GLOB_RECURSE modules RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS phier_ros/*.py)
list(REMOVE_ITEM modules phier_ros/__init__.py)
foreach(module IN LISTS modules)
  get_filename_component(folder "${module}" DIRECTORY)
  install(FILES "${module}" DESTINATION "${PYTHON_INSTALL_DIR}/${folder}")
endforeach()
install(PROGRAMS scripts/classifier scripts/mock scripts/plansys2_bridge DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
